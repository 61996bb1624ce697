// The exponential of activations. Included once for each SIMD target, hence the toggling guard.
#if defined(DARKFIELD_EXPONENTIAL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DARKFIELD_EXPONENTIAL_INL
#undef DARKFIELD_EXPONENTIAL_INL
#else
#define DARKFIELD_EXPONENTIAL_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include "device/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

// Below this exponent the result is flushed to zero, which avoids slow denormals.
inline constexpr float kVanishing = -60;

// Past e^20, every activation's ratio is 1 in float32.
HWY_INLINE Vector bounded_exp(Vector x) {
  const Vector power = hn::Exp(Floats(), hn::Min(splat(20), hn::Max(splat(kVanishing), x)));
  return hn::IfThenZeroElse(x < splat(kVanishing), power);
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
