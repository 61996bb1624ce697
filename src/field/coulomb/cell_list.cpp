#include "field/coulomb/cell_list.hpp"

#include <cmath>

namespace darkfield {

CellLayout plan_cells(const Box& box, double reach, std::size_t atoms) {
  CellLayout layout;
  layout.origin = to_fixed(box.low);
  const Fixed3 high = to_fixed(box.high);
  const double most = 2.0 * static_cast<double>(atoms) + 4096;
  // Thin cells along z cost little, since a search reads a column's cells as one range.
  for (int shift = kFixedBits + static_cast<int>(std::lround(std::log2(0.6 * reach)));; ++shift) {
    layout.shift = {shift, shift, shift - 1};
    Vec3 size;
    for (int a = 0; a < 3; ++a) size[a] = static_cast<double>(layout.cell(a, high[a]) + 1);
    if (size[0] * size[1] * size[2] > most) continue;
    for (int a = 0; a < 3; ++a) layout.size[a] = static_cast<std::int32_t>(size[a]);
    return layout;
  }
}

void CellSorter::sort(const Atoms& atoms, double scale, const CellLayout& layout, CellList& list) {
  sorted_.reset(atoms.size());
  const auto cell_of = [&](std::size_t i) {
    const Fixed3 at = to_fixed(atoms.positions[i]);
    return (layout.cell(0, at[0]) * layout.size[1] + layout.cell(1, at[1])) * layout.size[2] +
           layout.cell(2, at[2]);
  };
  sort_.sort(atoms.size(), layout.count(), cell_of,
             [&](std::size_t /*bucket*/, std::size_t first, std::size_t end) {
               ChargeRounder round;
               for (std::size_t slot = first; slot < end; ++slot) {
                 const std::uint32_t i = sort_.order()[slot];
                 sorted_[slot] = {to_fixed(atoms.positions[i]), round(atoms.charges[i] * scale), 0};
               }
             });
  list.layout = layout;
  list.atoms.upload(sorted_);
  list.starts.upload(sort_.starts());
}

}  // namespace darkfield
