// Periodic cells. Lengths are in Å.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/geometry.hpp"

namespace darkfield {

// A slab repeats along a cell's edges a and b, and is open along their normal.
enum class Boundary : std::uint8_t { open, periodic, slab };

constexpr std::string_view name_of(Boundary boundary) {
  return std::array{"open", "periodic", "slab"}[static_cast<int>(boundary)];
}

// The three edge vectors a, b and c, of either handedness.
struct Cell {
  Matrix3 edges;

  // With a along x, and b in the xy plane. An angle of 0 stands for 90°, as in files that give
  // none. Angles that no cell has give edges that are not finite.
  static Cell from_degrees(const Vec3& lengths, const Vec3& angles);
  // With a third edge of length `height` along the normal of `a` and `b`.
  static Cell slab(const Vec3& a, const Vec3& b, double height = 1);

  Vec3 lengths() const;
  Vec3 degrees() const;
  double volume() const { return std::abs(dot(edges[0], cross(edges[1], edges[2]))); }
  // Whether the edges are finite and span a volume. The members below need that.
  bool is_solid() const;
  // times(reciprocal(), position) gives fractions, and times(fractions, edges) the position.
  Matrix3 reciprocal() const;
  // The distances between opposite faces.
  Vec3 heights() const;
  // The same lattice with the shortest edges (Minkowski reduction).
  Cell reduced() const;
  bool operator==(const Cell&) const = default;
};

// Calls visit(shift) for each whole number of edges that takes `fractions` into `region`. Only the
// first `repeats` edges are periodic, and the region does not bound the others.
template <class Visit>
void visit_shifts_into(const Box& region, const Vec3& fractions, int repeats, const Visit& visit) {
  Vec3 first{};
  Size3 count{1, 1, 1};
  for (int a = 0; a < repeats; ++a) {
    first[a] = std::ceil(region.low[a] - fractions[a]);
    const double last = std::floor(region.high[a] - fractions[a]);
    count[a] = last >= first[a] ? static_cast<std::size_t>(last - first[a] + 1) : 0;
  }
  for (std::size_t a = 0; a < count[0]; ++a) {
    for (std::size_t b = 0; b < count[1]; ++b) {
      for (std::size_t c = 0; c < count[2]; ++c)
        visit(moved(first, {double(a), double(b), double(c)}, 1));
    }
  }
}

// Points wrapped into a cell, in their order, and after them their images in the adjoining cells
// that lie within a reach of it. In a reduced cell those hold each pair's nearest image.
struct PeriodicImages {
  PeriodicImages() = default;
  PeriodicImages(std::span<const Vec3> points, const Cell& cell, int repeats, double reach);

  std::vector<Vec3> positions;
  std::vector<Vec3> shifts;  // in edges
  std::vector<std::uint32_t> origins;
};

// The shortest of an offset's periodic images. It is exact in any cell, and for any offset.
class NearestImage {
 public:
  // With Boundary::open, offsets stay as they are and the cell is not read.
  explicit NearestImage(const Cell& cell, Boundary boundary = Boundary::periodic);

  Vec3 operator()(const Vec3& offset) const {
    return dot(offset, offset) <= safe_squared_ ? offset : search(offset);
  }
  const std::vector<Vec3>& neighbours() const { return neighbours_; }

 private:
  Vec3 search(Vec3 offset) const;

  Matrix3 edges_{};
  Matrix3 reciprocal_{};
  std::vector<Vec3> neighbours_;          // one of each ± pair that may bound the Voronoi cell
  double safe_squared_ = Box::kInfinity;  // an offset this short is its own nearest image
};

}  // namespace darkfield
