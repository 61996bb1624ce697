// Fixed-radius neighbour search with a cell list.
#pragma once

#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "base/geometry.hpp"

namespace darkfield {

// The cells are cubes of side `reach`, whose indices wrap round on each axis (spatial hashing), so
// memory scales with the number of points and not with their extent.
class PointGrid {
 public:
  PointGrid(std::span<const Vec3> points, double reach)
      : reach_(reach),
        side_(3 + static_cast<std::int64_t>(std::cbrt(points.size()))),
        starts_(side_ * side_ * side_ + 1),
        entries_(points.size()) {
    std::vector<std::uint32_t> cells(points.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
      cells[i] = (along(points[i][0]) * side_ + along(points[i][1])) * side_ + along(points[i][2]);
      ++starts_[cells[i]];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::uint32_t i = points.size(); i-- > 0;) entries_[--starts_[cells[i]]] = {points[i], i};
  }

  // Calls visit(index, squared distance) for each point within reach of `place`. A cell gives at
  // most 1,024 points: far above any physical density, and it bounds the cost of coincident ones.
  template <class Visit>
  void visit_near(const Vec3& place, const Visit& visit) const {
    constexpr std::uint32_t kMostInCell = 1024;
    const auto around = [&](double value) {
      const std::int64_t at = along(value);
      return std::array{at == 0 ? side_ - 1 : at - 1, at, at + 1 == side_ ? 0 : at + 1};
    };
    const auto xs = around(place[0]), ys = around(place[1]), zs = around(place[2]);
    for (const std::int64_t x : xs) {
      for (const std::int64_t y : ys) {
        for (const std::int64_t z : zs) {
          const std::uint32_t* cell = &starts_[(x * side_ + y) * side_ + z];
          for (std::uint32_t i = cell[0]; i < std::min(cell[1], cell[0] + kMostInCell); ++i) {
            const double squared = distance_squared(place, entries_[i].point);
            if (squared <= reach_ * reach_) visit(entries_[i].index, squared);
          }
        }
      }
    }
  }

  bool has_near(const Vec3& place) const {
    bool found = false;
    visit_near(place, [&](std::uint32_t /*index*/, double /*squared*/) { found = true; });
    return found;
  }

 private:
  struct Entry {
    Vec3 point;
    std::uint32_t index;
  };

  std::int64_t along(double value) const {
    const std::int64_t cell = static_cast<std::int64_t>(std::floor(value / reach_)) % side_;
    return cell < 0 ? cell + side_ : cell;
  }

  double reach_;
  std::int64_t side_;
  std::vector<std::uint32_t> starts_;  // each cell's offset in entries_
  std::vector<Entry> entries_;
};

}  // namespace darkfield
