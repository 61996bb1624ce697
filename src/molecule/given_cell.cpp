#include "molecule/given_cell.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/readable.hpp"

namespace darkfield {

Cell cell_from_numbers(std::span<const double> numbers, bool is_slab) {
  const std::size_t count = numbers.size();
  if (count != 3 && count != 6 && count != 9) {
    fail<UsageError>("cell takes a,b,c, or a,b,c,α,β,γ, or the nine numbers of three edges, not {}",
                     counted(count, "number"));
  }
  if (!std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); }))
    fail<UsageError>("a cell's numbers must be finite");
  Cell cell{};
  for (std::size_t i = 0; i < 9; ++i) cell.edges[i / 3][i % 3] = i < count ? numbers[i] : 90;
  if (is_slab && count < 9 && cell.edges[0][2] == 0) cell.edges[0][2] = 1;
  if (is_slab && cell.edges[2] == Vec3{}) cell.edges[2] = cross(cell.edges[0], cell.edges[1]);
  if (count < 9) {
    const Vec3 lengths = cell.edges[0], angles = cell.edges[1];
    if (std::ranges::min(lengths) <= 0) fail<UsageError>("a cell's lengths must be above 0");
    if (std::ranges::min(angles) < 4 || std::ranges::max(angles) >= 180)
      fail<UsageError>("a cell's angles are in degrees, from 4 to under 180");
    cell = Cell::from_degrees(lengths, angles);
  }
  if (!cell.is_solid()) fail<UsageError>("these {} make no cell", count < 9 ? "angles" : "edges");
  if (std::ranges::max(cell.lengths()) > limits::kCoordinate ||
      std::ranges::min(cell.reduced().heights()) < 0.001)
    fail<UsageError>("a cell must be from 0.001 to {:g} Å across", limits::kCoordinate);
  return cell;
}

}  // namespace darkfield
