// Each lane is a point, and atoms are broadcast.
#include "field/coulomb/exact_sum.hpp"

#include "base/threads.hpp"
#include "device/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "field/coulomb/exact_sum.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "field/exact_law-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

// Sums atoms[range] at each of `points`, a vector of points at a time.
template <bool kField>
void sum_exactly(const Atoms& atoms, Range range, const PairLaw& pair_law,
                 std::span<const Vec3> points, ExactValue* out) {
  const ExactLaw law(pair_law);
  for (std::size_t first = 0; first < points.size(); first += kExactLanes) {
    double lanes[5][kExactLanes];
    for (std::size_t i = 0; i < kExactLanes; ++i) {
      for (int a = 0; a < 3; ++a) lanes[a][i] = points[std::min(first + i, points.size() - 1)][a];
    }
    const Exact x = load(lanes[0]), y = load(lanes[1]), z = load(lanes[2]);
    Exact sums[5] = {exact(0), exact(0), exact(0), exact(0), exact(Box::kInfinity)};
    for (std::size_t i = range.first; i < range.first + range.count; ++i) {
      const Vec3& atom = atoms.positions[i];
      const Exact dx = x - exact(atom[0]), dy = y - exact(atom[1]), dz = z - exact(atom[2]);
      const Exact r2 = hn::MulAdd(dx, dx, hn::MulAdd(dy, dy, dz * dz));
      const Exact charge = exact(atoms.charges[i]);
      Exact slope;
      sums[3] = hn::MulAdd(charge, law.at(r2, kField ? &slope : nullptr), sums[3]);
      sums[4] = hn::Min(sums[4], r2);
      if constexpr (kField) {
        sums[0] = hn::MulAdd(charge * slope, dx, sums[0]);
        sums[1] = hn::MulAdd(charge * slope, dy, sums[1]);
        sums[2] = hn::MulAdd(charge * slope, dz, sums[2]);
      }
    }
#pragma GCC unroll 5
    for (int n = 0; n < 5; ++n) hn::StoreU(sums[n], Doubles(), lanes[n]);
    for (std::size_t i = 0; i < std::min(kExactLanes, points.size() - first); ++i) {
      out[first + i] = {pair_law.scale * lanes[3][i], lanes[4][i],
                        moved({}, {lanes[0][i], lanes[1][i], lanes[2][i]}, pair_law.scale)};
    }
  }
}

void exact_block(const Atoms& atoms, Range range, const PairLaw& law, std::span<const Vec3> points,
                 bool with_field, ExactValue* out) {
  (with_field ? sum_exactly<true> : sum_exactly<false>)(atoms, range, law, points, out);
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield {
namespace cpu {
namespace {

HWY_EXPORT(exact_block);

constexpr std::size_t kBlock = 64;  // points

std::vector<ExactValue> sum_on_all_threads(const Atoms& atoms, const PairLaw& law,
                                           std::span<const Vec3> points, bool with_field) {
  // Where points are few the atoms are split too, in a way that does not depend on the threads.
  constexpr std::size_t kEnoughTasks = 128, kFewestAtoms = 2048;
  const std::size_t blocks = ceil_div(points.size(), kBlock);
  const std::size_t per_part =
      std::max(kFewestAtoms, ceil_div(atoms.size(), ceil_div(kEnoughTasks, blocks)));
  const std::size_t parts = std::max<std::size_t>(ceil_div(atoms.size(), per_part), 1);

  std::vector<ExactValue> values(parts * points.size());
  parallel_for(parts * blocks, [&](std::size_t task) {
    const std::size_t part = task / blocks, first = task % blocks * kBlock;
    const Range range{part * per_part, std::min(per_part, atoms.size() - part * per_part)};
    const auto block = points.subspan(first, std::min(kBlock, points.size() - first));
    HWY_DYNAMIC_DISPATCH(exact_block)
    (atoms, range, law, block, with_field, &values[part * points.size() + first]);
  });
  for (std::size_t i = points.size(); i < values.size(); ++i) {
    ExactValue& total = values[i % points.size()];
    total.potential += values[i].potential;
    total.electric = moved(total.electric, values[i].electric, 1);
    total.nearest_squared = std::min(total.nearest_squared, values[i].nearest_squared);
  }
  values.resize(points.size());
  return values;
}

}  // namespace
}  // namespace cpu

std::vector<ExactValue> exact_sum(const Atoms& atoms, const PairLaw& law,
                                  std::span<const Vec3> points, const Observer& observer,
                                  bool with_field) {
  constexpr std::size_t kPairsBetweenChecks = std::size_t{1} << 27;
  const std::size_t at_once = round_up(kPairsBetweenChecks / (atoms.size() + 1) + 1, cpu::kBlock);
  std::vector<ExactValue> values;
  values.reserve(points.size());
  for (std::size_t first = 0; first < points.size(); first += at_once) {
    if (first > 0) observer.check_cancelled();
    const std::vector<ExactValue> some = cpu::sum_on_all_threads(
        atoms, law, points.subspan(first, std::min(at_once, points.size() - first)), with_field);
    values.insert(values.end(), some.begin(), some.end());
  }
  return values;
}

}  // namespace darkfield
#endif
