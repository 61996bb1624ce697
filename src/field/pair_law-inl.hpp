// The pair laws on Highway vectors. Included once for each SIMD target, hence the toggling guard.
#if defined(DARKFIELD_PAIR_LAW_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DARKFIELD_PAIR_LAW_INL
#undef DARKFIELD_PAIR_LAW_INL
#else
#define DARKFIELD_PAIR_LAW_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include "device/cpu/vectors-inl.hpp"
#include "field/coulomb/potential_ops.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

// The Newton step for rsqrt ends in a halving, which is omitted, so values are kGain times too
// large. Callers divide the charges by kGain, once for each atom instead of each pair.
template <bool kSquared, bool kScreened>
class Law {
 public:
  static constexpr float kGain = kSquared ? 4 : 2;

  explicit Law(const PairLaw& law) : minus_half_kappa_(static_cast<float>(-law.kappa / 2)) {}

  // `s2` is the softened distance squared, and must not be zero.
  HWY_INLINE Vector apart(Vector s2) const {
    Vector y = hn::ApproximateReciprocalSqrt(s2);
    // x86's estimate has 12 bits or more; other targets need an extra Newton step.
    if constexpr (!(HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4)) {
      y = y * hn::NegMulAdd(s2 * y * splat(0.5F), y, splat(1.5F));
    }
    const Vector twice = y * hn::NegMulAdd(s2 * y, y, splat(3));
    const Vector value = kSquared ? twice * twice : twice;
    if constexpr (!kScreened) return value;
    // Cut off well above the denormals, which are slow.
    const Vector exponent = splat(minus_half_kappa_) * s2 * twice, gone = splat(-69);
    return hn::IfThenZeroElse(exponent < gone, value * hn::Exp(Floats(), hn::Max(exponent, gone)));
  }

  HWY_INLINE Vector operator()(Vector s2) const {
    return hn::IfThenZeroElse(s2 < splat(kTouchingSquared), apart(s2));
  }

 private:
  float minus_half_kappa_;
};

// The near field, with the law's gain.
template <class L>
class Near {
 public:
  explicit Near(const NearField& near)
      : law_(near.law),
        cutoff2_(static_cast<float>(near.cutoff * near.cutoff)),
        degree_(near.degree) {
    for (int k = 0; k <= degree_; ++k) coefficients_[k] = L::kGain * near.coefficients[k];
  }

  float cutoff_squared() const { return cutoff2_; }

  // sums[i] += charge * near(s2[i]). Interleaving kCount Horner chains hides the FMA latency.
  template <int kCount>
  HWY_INLINE void add(const Vector* s2, Vector charge, Vector* sums) const {
    Vector x[kCount], value[kCount];
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) {
      x[i] = hn::MulAdd(s2[i], splat(2 / cutoff2_), splat(-1));
      value[i] = splat(coefficients_[degree_]);
    }
    for (int k = degree_ - 1; k >= 0; --k) {
      const Vector coefficient = splat(coefficients_[k]);
#pragma GCC unroll 8
      for (int i = 0; i < kCount; ++i) value[i] = hn::MulAdd(value[i], x[i], coefficient);
    }
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) {
      const Vector inside = hn::IfThenElseZero(x[i] < splat(1), value[i] + law_(s2[i]));
      sums[i] = hn::MulAdd(charge, inside, sums[i]);
    }
  }

 private:
  L law_;
  float cutoff2_;
  int degree_;
  float coefficients_[kMaxNearDegree + 1];
};

// Calls Kernel<L>::run(arguments...) with the L that `law` needs.
template <template <class> class Kernel, class... Arguments>
HWY_INLINE auto with_law(const PairLaw& law, Arguments&&... arguments) {
  if (law.screened()) {
    return law.squared ? Kernel<Law<true, true>>::run(arguments...)
                       : Kernel<Law<false, true>>::run(arguments...);
  }
  return law.squared ? Kernel<Law<true, false>>::run(arguments...)
                     : Kernel<Law<false, false>>::run(arguments...);
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
