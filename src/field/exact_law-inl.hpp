// The pair laws on vectors of doubles. Included once for each SIMD target, hence the toggling
// guard.
#if defined(DARKFIELD_EXACT_LAW_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DARKFIELD_EXACT_LAW_INL
#undef DARKFIELD_EXACT_LAW_INL
#else
#define DARKFIELD_EXACT_LAW_INL
#endif

#include "field/pair_law-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

using Doubles = hn::CappedTag<double, 8>;
using Exact = hn::Vec<Doubles>;
inline constexpr std::size_t kExactLanes = hn::MaxLanes(Doubles());

HWY_INLINE Exact exact(double value) {
  return hn::Set(Doubles(), value);
}

HWY_INLINE Exact load(const double* from) {
  return hn::LoadU(Doubles(), from);
}

HWY_INLINE double sum_of(Exact lanes) {
  return hn::GetLane(hn::SumOfLanes(Doubles(), lanes));
}

// PairLaw::at, less the scale. 1/sqrt starts from the float32 estimate and takes Newton steps, so
// there is no division or square root.
class ExactLaw {
 public:
  explicit ExactLaw(const PairLaw& law)
      : law_(law),
        ignored2_(law.ignored_squared()),
        beta_(std::sqrt(law.beta_squared())),
        to_x_(2 * law.beta_squared() / kSmearedReach),
        smeared_(law.smeared() ? smeared_powers().data() : nullptr) {}

  // `slope` may be null.
  HWY_INLINE Exact at(Exact r2, Exact* slope) const {
    const hn::Rebind<float, Doubles> narrow;
    // x86's estimate has 12 bits or more, and others' 8.
    constexpr int kNewtonSteps = HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4 ? 2 : 3;
    const Exact s2 = r2 + exact(law_.softening * law_.softening), half_s2 = exact(0.5) * s2;
    Exact inverse =
        hn::PromoteTo(Doubles(), hn::ApproximateReciprocalSqrt(hn::DemoteTo(narrow, s2)));
    for (int step = 0; step < kNewtonSteps; ++step)
      inverse = hn::MulAdd(inverse, hn::NegMulAdd(half_s2 * inverse, inverse, exact(0.5)), inverse);
    const auto is_ignored = r2 < exact(ignored2_);
    inverse = hn::IfThenZeroElse(is_ignored, inverse);
    Exact value = law_.squared ? inverse * inverse : inverse;
    if (law_.screened())
      value = value * hn::Exp(Doubles(), hn::Max(exact(-law_.kappa) * s2 * inverse, exact(-600)));
    if (slope != nullptr)
      *slope =
          value * inverse * hn::MulAdd(exact(law_.squared ? 2 : 1), inverse, exact(law_.kappa));
    if (smeared_ == nullptr) return value;

    const Exact x = hn::MulAdd(r2, exact(to_x_), exact(-1));
    const auto is_close = hn::AndNot(is_ignored, x < exact(1));
    if (hn::AllFalse(Doubles(), is_close)) return value;
    Exact change;
    const Exact close =
        horner_at(x, smeared_, kSmearedDegree, slope != nullptr ? &change : nullptr);
    if (slope != nullptr)
      *slope = hn::IfThenElse(is_close, change * exact(-2 * to_x_ * beta_), *slope);
    return hn::IfThenElse(is_close, close * exact(beta_), value);
  }

 private:
  PairLaw law_;
  double ignored2_, beta_, to_x_;
  const double* smeared_;
};

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
