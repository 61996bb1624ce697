// The pair laws on Highway vectors. Included once for each SIMD target, hence the toggling guard.
#if defined(DARKFIELD_PAIR_LAW_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DARKFIELD_PAIR_LAW_INL
#undef DARKFIELD_PAIR_LAW_INL
#else
#define DARKFIELD_PAIR_LAW_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include "device/cpu/vectors-inl.hpp"
#include "field/near_field.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

// A polynomial in float or double lanes, and unless `slope` is null, its derivative.
template <class V, class T>
HWY_INLINE V horner_at(V x, const T* powers, int degree, V* slope = nullptr) {
  const hn::DFromV<V> d;
  V value = hn::Set(d, powers[degree]), change = hn::Zero(d);
  for (int k = degree - 1; k >= 0; --k) {
    if (slope != nullptr) change = hn::MulAdd(change, x, value);
    value = hn::MulAdd(value, x, hn::Set(d, powers[k]));
  }
  if (slope != nullptr) *slope = change;
  return value;
}

// Adds a pair's field to sums[0..2], and with kVirial, its field times its offset `d` to
// sums[3..8], as xx, yy, zz, xy, xz and yz.
template <bool kVirial, class V>
HWY_INLINE void add_field_and_virial(V charge_times_slope, const V* d, V* sums) {
#pragma GCC unroll 3
  for (int a = 0; a < 3; ++a) {
    const V field = charge_times_slope * d[a];
    sums[a] = sums[a] + field;
    if constexpr (kVirial) {
      sums[3 + a] = hn::MulAdd(field, d[a], sums[3 + a]);
      constexpr int kMixed[3] = {6, 8, 7};
      sums[kMixed[a]] = hn::MulAdd(field, d[(a + 1) % 3], sums[kMixed[a]]);
    }
  }
}

// 2 / sqrt(x). The Newton step ends in a halving, which is omitted.
HWY_INLINE Vector twice_root(Vector x) {
  Vector y = hn::ApproximateReciprocalSqrt(x);
  // x86's estimate has 12 bits or more; other targets need an extra Newton step.
  if constexpr (!(HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4)) {
    y = y * hn::NegMulAdd(x * y * splat(0.5F), y, splat(1.5F));
  }
  return y * hn::NegMulAdd(x * y, y, splat(3));
}

// A law's values are kGain times too large. Callers divide the charges by kGain, once for each atom
// instead of each pair.
template <bool kSquared, bool kScreened>
class Law {
 public:
  static constexpr float kGain = kSquared ? 4 : 2;

  explicit Law(const PairLaw& law) : minus_half_kappa_(static_cast<float>(-law.kappa / 2)) {}

  // `s2` is the softened distance squared, and must not be zero.
  HWY_INLINE Vector apart(Vector s2) const {
    const Vector twice = twice_root(s2);
    const Vector value = kSquared ? twice * twice : twice;
    if constexpr (!kScreened) return value;
    // Cut off well above the denormals, which are slow.
    const Vector exponent = splat(minus_half_kappa_) * s2 * twice, gone = splat(-69);
    return hn::IfThenZeroElse(exponent < gone, value * hn::Exp(Floats(), hn::Max(exponent, gone)));
  }

  HWY_INLINE Vector operator()(Vector s2) const {
    return hn::IfThenZeroElse(s2 < splat(kTouchingSquared), apart(s2));
  }

  // As PairLaw's, from the value that `apart` gave.
  HWY_INLINE Vector slope(Vector s2, Vector value) const {
    const Vector twice = twice_root(s2), power = splat(kSquared ? 0.5F : 0.25F);
    return value * twice * hn::MulSub(power, twice, splat(minus_half_kappa_));
  }

 private:
  float minus_half_kappa_;
};

class SmearedLaw {
 public:
  static constexpr float kGain = 2;

  explicit SmearedLaw(const PairLaw& law)
      : to_x_(static_cast<float>(2 * law.beta_squared() / kSmearedReach)) {
    for (int k = 0; k <= kSmearedDegree; ++k)
      powers_[k] = static_cast<float>(kGain * std::sqrt(law.beta_squared()) * smeared_powers()[k]);
  }

  HWY_INLINE Vector apart(Vector s2) const {
    const Vector x = hn::MulAdd(s2, splat(to_x_), splat(-1));
    if (hn::AllFalse(Floats(), x < splat(1))) return twice_root(s2);
    return hn::IfThenElse(x < splat(1), horner_at(x, powers_, kSmearedDegree), twice_root(s2));
  }
  HWY_INLINE Vector operator()(Vector s2) const { return apart(s2); }

  HWY_INLINE Vector slope(Vector s2, Vector value) const {
    const Vector x = hn::MulAdd(s2, splat(to_x_), splat(-1));
    Vector inside;
    horner_at(x, powers_, kSmearedDegree, &inside);
    return hn::IfThenElse(x < splat(1), inside * splat(-2 * to_x_),
                          value * value * value * splat(0.25F));
  }

 private:
  float to_x_;
  float powers_[kSmearedDegree + 1];
};

// The near field, with the law's gain.
template <class L>
class Near {
 public:
  explicit Near(const NearField& near)
      : law_(near.law),
        cutoff2_(static_cast<float>(near.cutoff * near.cutoff)),
        degree_(near.degree) {
    for (int k = 0; k <= degree_; ++k)
      coefficients_[k] = static_cast<float>(L::kGain * near.coefficients[k]);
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

  // The value, and unless `slope` is null, the slope. `is_ignored` lanes have the polynomial alone.
  HWY_INLINE Vector at(Vector s2, hn::Mask<Floats> is_ignored, Vector* slope) const {
    const Vector x = hn::MulAdd(s2, splat(2 / cutoff2_), splat(-1)), whole = law_.apart(s2);
    const Vector value = horner_at(x, coefficients_, degree_, slope);
    if (slope != nullptr) {
      const Vector steep = hn::IfThenZeroElse(is_ignored, law_.slope(s2, whole));
      *slope = hn::IfThenElseZero(x < splat(1), hn::MulAdd(*slope, splat(-4 / cutoff2_), steep));
    }
    return hn::IfThenElseZero(x < splat(1), value + hn::IfThenZeroElse(is_ignored, whole));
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
  if (law.smeared()) return Kernel<SmearedLaw>::run(arguments...);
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
