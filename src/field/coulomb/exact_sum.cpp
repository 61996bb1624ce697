// The direct sum in float64. Each lane is a point, and atoms are broadcast. 1/sqrt starts from the
// float32 estimate and takes Newton steps, so there is no division or square root.
#include "base/threads.hpp"
#include "device/cpu/simd_targets.hpp"
#include "field/coulomb/error_sample.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "field/coulomb/exact_sum.cpp"
#include <hwy/foreach_target.h>
// Highway needs these after foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace darkfield::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Sums atoms[range] at each of `points`, a vector of points at a time.
void exact_block(const Atoms& atoms, Range range, const PairLaw& law, std::span<const Vec3> points,
                 ExactValue* out) {
  const hn::CappedTag<double, 8> d;
  const hn::Rebind<float, decltype(d)> narrow;
  constexpr std::size_t kLanes = hn::MaxLanes(decltype(d)());
  // x86's estimate has 12 bits or more, and others' 8.
  constexpr int kNewtonSteps = HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4 ? 2 : 3;
  const auto softening = hn::Set(d, law.softening * law.softening);
  const auto ignored = hn::Set(d, law.ignored_squared()), half = hn::Set(d, 0.5);

  for (std::size_t first = 0; first < points.size(); first += kLanes) {
    double lanes[3][kLanes];
    for (std::size_t i = 0; i < kLanes; ++i) {
      for (int a = 0; a < 3; ++a) lanes[a][i] = points[std::min(first + i, points.size() - 1)][a];
    }
    const auto x = hn::LoadU(d, lanes[0]), y = hn::LoadU(d, lanes[1]), z = hn::LoadU(d, lanes[2]);
    auto sum = hn::Zero(d), nearest = hn::Set(d, Box::kInfinity);
    for (std::size_t i = range.first; i < range.first + range.count; ++i) {
      const Vec3& atom = atoms.positions[i];
      const auto dx = x - hn::Set(d, atom[0]), dy = y - hn::Set(d, atom[1]);
      const auto dz = z - hn::Set(d, atom[2]);
      const auto r2 = hn::MulAdd(dx, dx, hn::MulAdd(dy, dy, dz * dz));
      nearest = hn::Min(nearest, r2);
      const auto s2 = r2 + softening, half_s2 = half * s2;
      auto inverse = hn::PromoteTo(d, hn::ApproximateReciprocalSqrt(hn::DemoteTo(narrow, s2)));
      for (int step = 0; step < kNewtonSteps; ++step) {
        inverse = hn::MulAdd(inverse, hn::NegMulAdd(half_s2 * inverse, inverse, half), inverse);
      }
      inverse = hn::IfThenZeroElse(r2 < ignored, inverse);
      auto value = law.squared ? inverse * inverse : inverse;
      if (law.screened()) {
        const auto exponent = hn::Set(d, -law.kappa) * s2 * inverse;
        value = value * hn::Exp(d, hn::Max(exponent, hn::Set(d, -600.0)));
      }
      sum = hn::MulAdd(hn::Set(d, atoms.charges[i]), value, sum);
    }
    hn::StoreU(sum, d, lanes[0]);
    hn::StoreU(nearest, d, lanes[1]);
    for (std::size_t i = 0; i < std::min(kLanes, points.size() - first); ++i) {
      out[first + i] = {law.scale * lanes[0][i], lanes[1][i]};
    }
  }
}

}  // namespace darkfield::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield {

HWY_EXPORT(exact_block);

namespace {

constexpr std::size_t kBlock = 64;  // points

std::vector<ExactValue> sum_on_all_threads(const Atoms& atoms, const PairLaw& law,
                                           std::span<const Vec3> points) {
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
    (atoms, range, law, block, &values[part * points.size() + first]);
  });
  for (std::size_t i = points.size(); i < values.size(); ++i) {
    ExactValue& total = values[i % points.size()];
    total.potential += values[i].potential;
    total.nearest_squared = std::min(total.nearest_squared, values[i].nearest_squared);
  }
  values.resize(points.size());
  return values;
}

}  // namespace

std::vector<ExactValue> exact_sum(const Atoms& atoms, const PairLaw& law,
                                  std::span<const Vec3> points, const Observer& observer) {
  constexpr std::size_t kPairsBetweenChecks = std::size_t{1} << 27;
  const std::size_t at_once = round_up(kPairsBetweenChecks / (atoms.size() + 1) + 1, kBlock);
  std::vector<ExactValue> values;
  values.reserve(points.size());
  for (std::size_t first = 0; first < points.size(); first += at_once) {
    if (first > 0) observer.check_cancelled();
    const std::vector<ExactValue> some = sum_on_all_threads(
        atoms, law, points.subspan(first, std::min(at_once, points.size() - first)));
    values.insert(values.end(), some.begin(), some.end());
  }
  return values;
}

}  // namespace darkfield
#endif
