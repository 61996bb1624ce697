// Atoms sorted into cells, so that a kernel finds those near a tile.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "device/buffer.hpp"
#include "field/counting_sort.hpp"
#include "field/fixed_point.hpp"

namespace darkfield {

// Cell sides are powers of two, so a shift finds a position's cell. Cells are numbered with z
// fastest, which makes the atoms of a column one run. kernels/field/cells.cl repeats this layout.
struct CellLayout {
  Fixed3 origin{};
  std::array<std::int32_t, 3> shift{};
  std::array<std::int32_t, 3> size{};

  std::size_t count() const { return std::size_t(size[0]) * size[1] * size[2]; }
  Fixed cell(int axis, Fixed position) const { return (position - origin[axis]) >> shift[axis]; }
};

// Cells over `box` that suit searches out to `reach`, and are not many more than `atoms`.
CellLayout plan_cells(const Box& box, double reach, std::size_t atoms);

struct CellList {
  explicit CellList(Allocator& allocator) : atoms(allocator), starts(allocator) {}

  CellLayout layout;
  Array<Particle> atoms;
  Array<std::uint32_t> starts;  // cell c holds atoms starts[c] to starts[c + 1] - 1
};

// It keeps its work space.
class CellSorter {
 public:
  void sort(const Atoms& atoms, double scale, const CellLayout& layout, CellList& list);

 private:
  CountingSort sort_;
  HostArray<Particle> sorted_;
};

}  // namespace darkfield
