#include "contacts/scenes.hpp"

#include <algorithm>
#include <cmath>

#include "base/geometry.hpp"

namespace darkfield {
namespace {

using Kind = Scene::Kind;

std::size_t side_of_square(std::size_t count) {
  return static_cast<std::size_t>(std::ceil(std::sqrt(static_cast<double>(count))));
}

// The bodies in a full layer.
std::size_t layer_size(const Scene& scene) {
  const auto count = static_cast<double>(scene.bodies);
  std::size_t height = scene.height;
  if (height == 0) {
    height = scene.kind == Kind::columns ? 10
             : scene.kind == Kind::wall  ? side_of_square(scene.bodies)
                                         : std::lround(std::cbrt(count));
  }
  return ceil_div(scene.bodies, height);
}

class Builder {
 public:
  explicit Builder(const Scene& scene) : scene_(scene), layer_(layer_size(scene)) {
    problem_.form = scene.cones ? ConstraintForm::cones_on_bodies : ConstraintForm::bounded_rows;
    problem_.bodies.reserve(scene.bodies);
    problem_.rows.reserve(scene.rows());
    if (scene.cones) problem_.friction.assign(scene.rows() / 3, scene.friction);
  }

  ConstraintProblem build() && {
    for (std::size_t i = 0; i < scene_.bodies; ++i) {
      constexpr std::array kAdd{&Builder::add_cube, &Builder::add_brick, &Builder::add_to_pile,
                                &Builder::add_to_tray};
      (this->*kAdd.at(static_cast<std::size_t>(scene_.kind)))(static_cast<std::int32_t>(i));
    }
    return std::move(problem_);
  }

 private:
  static constexpr double kRadius = 0.5;
  static constexpr Vec3 kUp{0, 0, 1};

  void add_body(double mass, const Vec3& inertia) {
    const Vec6 velocity{scene_.push * scene_.step, 0, -kGravity * scene_.step, 0, 0, 0};
    problem_.bodies.push_back(
        Body::rigid(mass, {inertia[0], 0, 0, 0, inertia[1], 0, 0, 0, inertia[2]}, velocity)
            .value());
  }

  void add_box(double mass, const Vec3& size) {
    const auto [x, y, z] = size;
    add_body(mass, {mass * (y * y + z * z) / 12, mass * (x * x + z * z) / 12,
                    mass * (x * x + y * y) / 12});
  }

  void add_sphere() {
    constexpr double kInertia = 0.4 * kRadius * kRadius;
    add_body(1, {kInertia, kInertia, kInertia});
  }

  // `arms` run from each centre to the contact, and `normal`, which is never along y, points at the
  // first body.
  void add_contact(const std::array<std::int32_t, 2>& pair, const std::array<Vec3, 2>& arms,
                   const Vec3& normal) {
    const double length = std::hypot(normal[0], normal[2]);
    const Vec3 tangent{normal[2] / length, 0, -normal[0] / length};
    const auto first = static_cast<std::int32_t>(problem_.rows.size());
    for (const Vec3& axis : {normal, tangent, cross(normal, tangent)}) {
      Row row{pair, {}, 0, scene_.cfm, 0};
      for (int side = 0; side < (pair[1] == kWorld ? 1 : 2); ++side) {
        const Vec3 torque = cross(arms[side], axis);
        for (int k = 0; k < 3; ++k) {
          row.jacobian[side][k] = side == 0 ? axis[k] : -axis[k];
          row.jacobian[side][k + 3] = side == 0 ? torque[k] : -torque[k];
        }
      }
      if (std::ssize(problem_.rows) > first) {
        row.lo = -scene_.friction;
        row.hi = scene_.friction;
        row.normal = first;
      }
      problem_.rows.push_back(row);
    }
  }

  // The corners of a face under `upper`, which is 1 high. The lower body's centre is at x =
  // `shift`.
  void add_face(std::int32_t upper, std::int32_t lower, std::array<double, 2> xs, double half_depth,
                double shift) {
    for (const double x : xs) {
      for (const double y : {-half_depth, half_depth}) {
        add_contact({upper, lower}, {{{x, y, -0.5}, {x - shift, y, 0.5}}}, kUp);
      }
    }
  }

  void add_cube(std::int32_t i) {
    add_box(1, {1, 1, 1});
    add_face(i, i < layer_ ? kWorld : i - layer_, {-0.5, 0.5}, 0.5, 0);
  }

  // Odd courses are shifted by a quarter of a brick, so that the end bricks are stable too.
  void add_brick(std::int32_t i) {
    add_box(1, {2, 1, 1});
    if (i < layer_) return add_face(i, kWorld, {-1, 1}, 0.5, 0);
    const int way = i / layer_ % 2 == 1 ? 1 : -1, beside = i % layer_ + way;
    add_face(i, i - layer_, {-1.0 * way, 0.5 * way}, 0.5, -0.5 * way);
    if (beside < 0 || beside >= layer_) return;
    add_face(i, i - layer_ + way, {0.5 * way, 1.0 * way}, 0.5, 1.5 * way);
  }

  // A missing sphere below is replaced by a fixed one.
  void add_to_pile(std::int32_t i) {
    constexpr double kAcross = 0.55;  // half the spacing within a layer
    add_sphere();
    if (i < layer_) return add_contact({i, kWorld}, {{{0, 0, -kRadius}, {}}}, kUp);
    const auto side = static_cast<std::int32_t>(side_of_square(layer_));
    const int level = i / layer_, back = level % 2 == 1 ? 0 : 1;
    for (const int dy : {0, 1}) {
      for (const int dx : {0, 1}) {
        const int x = i % layer_ % side + dx - back, y = i % layer_ / side + dy - back;
        const bool there = x >= 0 && y >= 0 && x < side && y * side + x < layer_;
        const Vec3 n{kAcross * (1 - 2 * dx), kAcross * (1 - 2 * dy),
                     std::sqrt(1 - 2 * kAcross * kAcross)};
        const Vec3 arm{kRadius * n[0], kRadius * n[1], kRadius * n[2]};
        add_contact({i, there ? (level - 1) * layer_ + y * side + x : kWorld},
                    {{{-arm[0], -arm[1], -arm[2]}, arm}}, n);
      }
    }
  }

  void add_to_tray(std::int32_t i) {
    const std::size_t spheres = std::max<std::size_t>(scene_.bodies - 1, 1);
    const auto side = static_cast<std::int32_t>(side_of_square(spheres));
    const double half = side / 2.0;
    if (i == 0) {
      add_box(static_cast<double>(spheres), {2 * half, 2 * half, 1});
      return add_face(0, kWorld, {-half, half}, half, 0);
    }
    add_sphere();
    const int x = (i - 1) % side, y = (i - 1) / side;
    add_contact({i, 0}, {{{0, 0, -kRadius}, {x + 0.5 - half, y + 0.5 - half, 0.5}}}, kUp);
  }

  const Scene& scene_;
  std::int32_t layer_;
  ConstraintProblem problem_;
};

}  // namespace

std::size_t Scene::rows() const {
  if (kind == Kind::columns) return 12 * bodies;
  if (kind == Kind::tray) return 12 + 3 * (bodies - 1);
  const std::size_t layer = layer_size(*this);
  if (kind == Kind::pile) return 3 * layer + 12 * (bodies - layer);
  // One end brick of each upper course laps a single one: the last if odd, the first if even.
  const std::size_t full = bodies / layer;
  const std::size_t ends = full - 1 + (bodies % layer > 0 && full % 2 == 0 ? 1 : 0);
  return 12 * (2 * bodies - layer - ends);
}

ConstraintProblem generate(const Scene& scene) {
  return Builder(scene).build();
}

}  // namespace darkfield
