#include "molecule/surface.hpp"

#include <algorithm>
#include <cmath>

#include "base/threads.hpp"

namespace darkfield {
namespace {

constexpr double kDefaultRadius = 1.7;  // Å
constexpr double kLargestRadius = 1e4;
constexpr double kFinestVoxel = 0.12;
constexpr double kMostVoxels = 6e6;
constexpr double kMostAcross = 1000;  // voxels, so that the smallest ball still covers a pixel
constexpr double kMostSteps = 3e8;    // voxels visited by all atoms together
constexpr double kBand = 2;           // voxels inside the surface that get a true distance
constexpr float kShell = 1.25;        // voxels outside the atoms' reach in which probes are placed
constexpr double kSurfaceMargin = 3;  // voxels round the probe's reach

struct Ball {
  std::array<float, 3> centre;
  float radius;
};

// Some hydrogens have a radius of zero, but a molecule of nothing else gets the default.
std::vector<Ball> posed_balls(const Atoms& atoms, const Pose& pose) {
  const bool has_radii =
      std::any_of(atoms.radii.begin(), atoms.radii.end(), [](float r) { return r > 0; });
  std::vector<Ball> balls(atoms.positions.size());
  for (std::size_t i = 0; i < balls.size(); ++i) {
    const Vec3 at = pose.posed(atoms.positions[i]);
    for (int a = 0; a < 3; ++a) balls[i].centre[a] = static_cast<float>(at[a]);
    balls[i].radius = std::min<float>(has_radii ? atoms.radii[i] : kDefaultRadius, kLargestRadius);
  }
  return balls;
}

Box box_round(const std::vector<Ball>& balls) {
  Box box;
  for (const auto& [centre, radius] : balls) {
    box.include(Vec3{centre[0] - radius, centre[1] - radius, centre[2] - radius});
    box.include(Vec3{centre[0] + radius, centre[1] + radius, centre[2] + radius});
  }
  return box;
}

double least_radius(double voxel) {
  return std::max(0.5, 1.1 * voxel);
}

Grid grid_round(const Box& box, double voxel, double probe) {
  const double margin = least_radius(voxel) + std::max(probe, voxel) + kSurfaceMargin * voxel;
  Size3 size;
  for (int a = 0; a < 3; ++a)
    size[a] = static_cast<std::size_t>((box.side(a) + 2 * margin) / voxel) + 2;
  return centred_grid(box, size, {voxel, voxel, voxel});
}

// The finest grid that keeps memory and time within bounds.
Grid choose_grid(const std::vector<Ball>& balls, double probe) {
  const Box box = box_round(balls);
  // Voxel visits at a spacing of 1 Å: each atom covers a volume, and the probe covers one at each
  // point of the accessible surface.
  double atom_steps = 0, probe_steps = 0;
  for (const Ball& ball : balls) {
    const double width = 2 * (ball.radius + probe);
    atom_steps += width * width * width;
    probe_steps += 10 * width * width * probe * probe * probe;
  }
  // That estimate includes buried atoms, so it may coarsen the grid only up to 1/3 Å, or for
  // a large probe an eighth of its radius.
  const double for_probes =
      std::min(std::pow(probe_steps / kMostSteps, 1.0 / 5), std::max(1.0 / 3, probe / 8));
  const double longest = std::max({box.side(0), box.side(1), box.side(2)});
  double voxel = std::max(
      {kFinestVoxel, longest / kMostAcross, std::cbrt(atom_steps / kMostSteps), for_probes});
  while (grid_round(box, voxel, probe).count() > kMostVoxels) voxel *= 1.03;
  return grid_round(box, voxel, probe);
}

// The indices within `reach` of `centre` on an axis of `size` points, as [first, last).
std::pair<int, int> within(float centre, float reach, std::size_t size) {
  return {static_cast<int>(std::max(centre - reach + 1, 0.0F)),
          std::min(static_cast<int>(centre + reach + 1), static_cast<int>(size))};
}

// In voxels, how far each point is outside the `balls`, up to kShell. Balls are in voxels too.
std::vector<float> clearance(std::vector<Ball> balls, const Size3& size) {
  std::sort(balls.begin(), balls.end(),
            [](const Ball& a, const Ball& b) { return a.centre[0] < b.centre[0]; });
  float widest = 0;
  for (const Ball& ball : balls) widest = std::max(widest, ball.radius + kShell);
  std::vector<float> field(volume(size), kShell);
  parallel_for(size[0], [&](std::size_t i) {
    const auto x = static_cast<float>(i);
    auto ball = std::partition_point(balls.begin(), balls.end(),
                                     [&](const Ball& b) { return b.centre[0] < x - widest; });
    for (; ball != balls.end() && ball->centre[0] <= x + widest; ++ball) {
      const float dx = x - ball->centre[0], z = ball->centre[2], radius = ball->radius;
      const float left = (radius + kShell) * (radius + kShell) - dx * dx;
      if (left <= 0) continue;
      const auto [j0, j1] = within(ball->centre[1], std::sqrt(left), size[1]);
      const auto [k0, k1] = within(z, std::sqrt(left), size[2]);
      for (int j = j0; j < j1; ++j) {
        const float dy = j - ball->centre[1], across = dx * dx + dy * dy;
        float* row = &field[(i * size[1] + j) * size[2]];
        const int first = k0, last = k1;
#pragma omp simd
        for (int k = first; k < last; ++k) {
          const float outside = std::sqrt(across + (k - z) * (k - z)) - radius;
          row[k] = outside < row[k] ? outside : row[k];
        }
      }
    }
  });
  return field;
}

// A point where the probe's centre has clearance c is the centre of an empty ball of radius probe +
// c. The solvent-excluded surface bounds the union of those balls, and only points next to the
// solvent-accessible surface contribute to it. All lengths are in voxels.
std::vector<float> roll_probe(const std::vector<float>& spare, const Size3& size, float probe) {
  struct Seed {
    int j, k;
    float radius;
  };
  std::vector<std::vector<Seed>> seeds(size[0]);
  std::vector<float> field(spare.size());
  const int rows = static_cast<int>(size[1]), columns = static_cast<int>(size[2]);
  parallel_for(size[0], [&](std::size_t i) {
    for (int at = 0; at < rows * columns; ++at) {
      const float c = spare[i * rows * columns + at];
      field[i * rows * columns + at] = c < 0 ? -kBand : probe + c;
      if (c >= 0 && c < kShell) seeds[i].push_back({at / columns, at % columns, probe + c});
    }
  });

  const float farthest = probe + kShell / 2 + kBand;
  const int reach = static_cast<int>(farthest), side = 2 * reach + 1;
  parallel_for(size[0], [&](std::size_t i) {
    std::vector<float> distances(static_cast<std::size_t>(side) * side);
    std::vector<int> half_widths(side);
    const auto [first, last] = within(i, reach + 0.5F, size[0]);
    for (int from = first; from < last; ++from) {
      const int dx = from - static_cast<int>(i);
      for (int dy = -reach; dy <= reach; ++dy) {
        const float left = farthest * farthest - dx * dx - dy * dy;
        half_widths[dy + reach] = left < 0 ? -1 : static_cast<int>(std::sqrt(left));
        for (int dz = -reach; dz <= reach; ++dz) {
          distances[(dy + reach) * side + dz + reach] = std::sqrt(dx * dx + dy * dy + dz * dz);
        }
      }
      for (const Seed& seed : seeds[from]) {
        for (int j = std::max(seed.j - reach, 0); j < std::min(seed.j + reach + 1, rows); ++j) {
          const int half = half_widths[j - seed.j + reach];
          const int low = std::max(-half, -seed.k), high = std::min(half + 1, columns - seed.k);
          const float* distance = &distances[(j - seed.j + reach) * side + reach];
          float* row = &field[(i * rows + j) * columns + seed.k];
          const float radius = seed.radius;
#pragma omp simd
          for (int dz = low; dz < high; ++dz) {
            const float depth = radius - distance[dz];
            row[dz] = depth > row[dz] ? depth : row[dz];
          }
        }
      }
    }
  });
  return field;
}

// A separable 1-2-1 binomial filter, which hides grid artefacts. The outermost planes are all
// solvent. `other` is scratch storage.
void smooth(std::vector<float>& field, std::vector<float> other, const Size3& size) {
  const std::size_t plane = size[1] * size[2];
  other = field;
  for (const std::size_t stride : {plane, size[2], std::size_t{1}}) {
    parallel_for(size[0] - 2, [&](std::size_t i) {
      const float* from = field.data();
      float* to = other.data();
#pragma omp simd
      for (std::size_t at = (i + 1) * plane; at < (i + 2) * plane; ++at) {
        to[at] = (from[at - stride] + 2 * from[at] + from[at + stride]) / 4;
      }
    });
    field.swap(other);
  }
}

}  // namespace

Surface::Surface(const Atoms& atoms, double probe_radius) : pose_(principal_pose(atoms.positions)) {
  std::vector<Ball> balls = posed_balls(atoms, pose_);
  grid_ = choose_grid(balls, probe_radius);
  const auto least = static_cast<float>(least_radius(voxel()));
  const auto probe = static_cast<float>(std::max(probe_radius, voxel()) / voxel());
  for (Ball& ball : balls) ball.radius = std::max(ball.radius, least);
  box_ = box_round(balls);
  for (auto& [centre, radius] : balls) {
    for (int a = 0; a < 3; ++a) centre[a] = (centre[a] - grid_.origin[a]) / voxel();
    radius /= voxel();
    radius += probe + 0.5F / radius;  // the last term is the shrinkage that smoothing causes
  }
  std::vector<float> spare = clearance(std::move(balls), grid_.size);
  field_ = roll_probe(spare, grid_.size, probe);
  smooth(field_, std::move(spare), grid_.size);
  for (float& value : field_) value *= static_cast<float>(voxel());
}

float Surface::distance(const Vec3& point) const {
  const double per_length = 1 / voxel();
  std::size_t first = 0;
  std::array<float, 3> t{};
  for (int a = 0; a < 3; ++a) {
    const double at = (point[a] - grid_.origin[a]) * per_length;
    if (!(at >= 0 && at < static_cast<int>(grid_.size[a]) - 1)) return field_[0];
    const int whole = static_cast<int>(at);
    first = first * grid_.size[a] + whole;
    t[a] = static_cast<float>(at - whole);
  }
  const auto between = [](float a, float b, float part) { return a + (b - a) * part; };
  const auto in_plane = [&](const float* corner) {
    const float* next = corner + grid_.size[2];
    return between(between(corner[0], corner[1], t[2]), between(next[0], next[1], t[2]), t[1]);
  };
  return between(in_plane(&field_[first]), in_plane(&field_[first + grid_.size[1] * grid_.size[2]]),
                 t[0]);
}

float Surface::rough_distance(const Vec3& point) const {
  const double per_length = 1 / voxel();
  std::size_t nearest = 0;
  for (int a = 0; a < 3; ++a) {
    const double at = (point[a] - grid_.origin[a]) * per_length + 0.5;
    if (!(at >= 0 && at < static_cast<int>(grid_.size[a]))) return field_[0];
    nearest = nearest * grid_.size[a] + static_cast<int>(at);
  }
  return field_[nearest];
}

Vec3 Surface::normal(const Vec3& point) const {
  Vec3 slope;
  for (int a = 0; a < 3; ++a) {
    Vec3 step{};
    step[a] = voxel();
    slope[a] = distance(moved(point, step, 1)) - distance(moved(point, step, -1));
  }
  return normalised(slope);
}

}  // namespace darkfield
