#include "field/maps/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace darkfield {
namespace {

// In steps. Headers round their geometry, so a place this near a point is on it, and one this far
// beyond a face is on the face.
constexpr double kOnPoint = 1e-4, kOnFace = 1e-2;

}  // namespace

MapSampler::MapSampler(const Grid& grid, std::span<const float> values, const MapPeriod& period)
    : grid_(grid),
      values_(values),
      period_(period),
      to_index_(index_matrix(grid)),
      strides_{grid.size[1] * grid.size[2], grid.size[2], 1} {
  if (period.edges.empty()) return;
  to_fractions_ = period.cell().reciprocal();
  // Period a must span the grid along axis a, and may shift it along the earlier axes.
  for (std::size_t a = 0; a < period.edges.size(); ++a) {
    shifts_[a] = times(to_index_, period.edges[a]);
    for (std::size_t x = a; x < 3; ++x) {
      if (std::abs(shifts_[a][x] - (x == a ? double(grid.size[a]) : 0)) > kOnFace) return;
    }
  }
  stacked_axes_ = static_cast<int>(period.edges.size());
}

// The last axis goes first, since a step across its face shifts the others.
template <int Axis>
double MapSampler::interpolate(const Vec3& index, std::size_t offset) const {
  if constexpr (Axis < 0) {
    return values_[offset];
  } else {
    const auto side = static_cast<double>(grid_.size[Axis]);
    double at = index[Axis];
    if (Axis >= stacked_axes_) {
      if (!(at >= -kOnFace && at <= side - 1 + kOnFace))
        return std::numeric_limits<double>::quiet_NaN();
      at = std::clamp(at, 0.0, side - 1);
    }
    const auto plane = [&](double number) {
      const double turns = std::floor(number / side);
      return interpolate<Axis - 1>(
          moved(index, shifts_[Axis], -turns),
          offset + strides_[Axis] * static_cast<std::size_t>(number - turns * side));
    };
    const double below = std::floor(at + kOnPoint), low = plane(below);
    return at - below < kOnPoint ? low : low + (at - below) * (plane(below + 1) - low);
  }
}

float MapSampler::operator()(const Vec3& point) const {
  const double value = interpolate<2>(index_of(point), 0);
  if (!std::isnan(value) || stacked_axes_ > 0 || period_.edges.empty())
    return static_cast<float>(value);
  // Any image will do: first the one in the cell about the map's centre, then its neighbours.
  const Box box = grid_.box();
  const Vec3 centre = moved(moved({}, box.low, 0.5), box.high, 0.5);
  const Vec3 fractions = times(to_fractions_, difference(point, centre));
  for (std::size_t i = 0; i < 27; ++i) {
    const Size3 neighbour = unflatten((i + 13) % 27, {3, 3, 3});
    Vec3 image = point;
    for (std::size_t a = 0; a < period_.edges.size(); ++a)
      image = moved(image, period_.edges[a], double(neighbour[a]) - 1 - std::round(fractions[a]));
    if (const double found = interpolate<2>(index_of(image), 0); !std::isnan(found))
      return static_cast<float>(found);
  }
  return static_cast<float>(value);
}

// While a corner lies beyond one of the map's faces, the side of the box that is most nearly
// parallel to that face moves in. The worst face goes first.
std::optional<Grid> MapSampler::overlap(const Grid& other) const {
  Matrix3 slopes;  // of the map's indices, for each step of the other grid
  for (int x = 0; x < 3; ++x) slopes[x] = times(to_index_, other.step(x));
  for (Grid box = other;;) {
    const Vec3 first = index_of(box.origin);
    double worst = kOnFace, slope = 0;
    int side = -1;
    for (int a = 0; a < 3; ++a) {
      for (const double sign : {-1.0, 1.0}) {
        double beyond = sign * first[a] - (sign > 0 ? double(grid_.size[a] - 1) : 0);
        int facing = 0;
        for (int x = 0; x < 3; ++x) {
          beyond += std::max(sign * slopes[x][a], 0.0) * double(box.size[x] - 1);
          if (std::abs(slopes[x][a]) / box.spacing[x] >
              std::abs(slopes[facing][a]) / box.spacing[facing])
            facing = x;
        }
        if (beyond <= worst) continue;
        worst = beyond;
        side = facing;
        slope = sign * slopes[facing][a];
      }
    }
    if (side < 0) return box;
    if (--box.size[side] == 0) return std::nullopt;
    if (slope < 0) box.origin = moved(box.origin, box.step(side), 1);
  }
}

}  // namespace darkfield
