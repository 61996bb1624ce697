// Periodic cells. Lengths are in Å.
#pragma once

#include <cstdint>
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

  // With a along x, and b in the xy plane. The cosines are those of α, β and γ. Angles that no cell
  // has give edges that are not finite.
  static Cell from_cosines(const Vec3& lengths, const Vec3& cosines);
  // An angle of 0 stands for 90°, as in files that give none.
  static Cell from_degrees(const Vec3& lengths, const Vec3& angles);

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

// The shortest of an offset's periodic images. It is exact in any cell, and for any offset.
class NearestImage {
 public:
  // With Boundary::open, offsets stay as they are and the cell is not read.
  explicit NearestImage(const Cell& cell, Boundary boundary = Boundary::periodic);

  Vec3 operator()(const Vec3& offset) const {
    return dot(offset, offset) <= safe_squared_ ? offset : search(offset);
  }

 private:
  Vec3 search(Vec3 offset) const;

  Matrix3 edges_{};
  Matrix3 reciprocal_{};
  std::vector<Vec3> neighbours_;          // one of each ± pair that may bound the Voronoi cell
  double safe_squared_ = Box::kInfinity;  // an offset this short is its own nearest image
};

}  // namespace darkfield
