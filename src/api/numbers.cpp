#include "api/numbers.hpp"

#include "api/call.hpp"
#include "base/limits.hpp"
#include "base/threads.hpp"

namespace darkfield::api {
namespace {

template <class T>
void copy_numbers(const T* from, double* to, std::size_t count, double limit,
                  std::string_view name) {
  const auto is_wrong = [limit](double value) { return !(std::abs(value) <= limit); };
  std::atomic<bool> has_wrong = false;
  for_each_stretch(count, [&](std::size_t first, std::size_t end) {
    double wrong = 0;
#pragma omp simd reduction(+ : wrong) simdlen(8)
    for (std::size_t i = first; i < end; ++i) wrong += is_wrong(to[i] = from[i]) ? 1 : 0;
    if (wrong > 0) has_wrong = true;
  });
  if (!has_wrong) return;
  const std::size_t i = std::find_if(to, to + count, is_wrong) - to;
  fail("number {} of {} is {:g}, and must be within {:g} of zero", i, name, to[i], limit);
}

}  // namespace

void for_each_stretch(std::size_t count,
                      const std::function<void(std::size_t, std::size_t)>& body) {
  constexpr std::size_t kStretch = 2048;
  parallel_for_evenly(ceil_div(count, kStretch), [&](std::size_t i) {
    body(i * kStretch, std::min(count, (i + 1) * kStretch));
  });
}

void read_numbers(const void* numbers, df_type type, double* to, std::size_t count, double limit,
                  std::string_view name) {
  if (type != DF_FLOAT && type != DF_DOUBLE)
    fail<UsageError>("{} must be DF_FLOAT or DF_DOUBLE", name);
  if (count > 0) required(static_cast<const char*>(numbers), name);
  if (type == DF_FLOAT)
    return copy_numbers(static_cast<const float*>(numbers), to, count, limit, name);
  copy_numbers(static_cast<const double*>(numbers), to, count, limit, name);
}

void read_positions(const void* xyz, df_type type, std::size_t count, std::string_view name,
                    std::vector<Vec3>& positions) {
  positions.resize(count);
  read_numbers(xyz, type, reinterpret_cast<double*>(positions.data()), 3 * count,
               limits::kCoordinate, name);
}

void read_atoms(std::size_t count, const void* xyz, df_type xyz_type, const void* charges,
                df_type charge_type, Atoms& atoms) {
  if (count == 0 || count > limits::kAtoms)
    fail<UsageError>("there must be from 1 to {} atoms, not {}", limits::kAtoms, count);
  read_positions(xyz, xyz_type, count, "xyz", atoms.positions);
  atoms.charges.resize(count);
  read_numbers(charges, charge_type, atoms.charges.data(), count, limits::kCharge, "charges");
}

Grid read_grid(const df_grid& given, const Matrix3& axes) {
  const Grid grid{std::to_array(given.origin), std::to_array(given.spacing),
                  std::to_array(given.size), axes};
  for (int a = 0; a < 3; ++a) {
    if (!(grid.spacing[a] >= 1e-4 && grid.spacing[a] <= 1e4) || !std::isfinite(grid.origin[a]) ||
        grid.size[a] == 0)
      fail<UsageError>(
          "a grid needs a finite origin, a spacing from 0.0001 to 10000, and at least one point a "
          "side");
  }
  check_grid(grid);
  return grid;
}

df_grid public_grid(const Grid& grid) {
  check_grid(grid);
  df_grid made;
  std::ranges::copy(grid.origin, made.origin);
  std::ranges::copy(grid.spacing, made.spacing);
  std::ranges::copy(grid.size, made.size);
  return made;
}

}  // namespace darkfield::api
