// Float vectors, with masked loads and stores for loop remainders. Included once for each SIMD
// target, hence the toggling guard.
#if defined(DARKFIELD_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DARKFIELD_VECTORS_INL
#undef DARKFIELD_VECTORS_INL
#else
#define DARKFIELD_VECTORS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;
inline constexpr std::size_t kLanes = hn::MaxLanes(Floats());

HWY_INLINE Vector splat(float value) {
  return hn::Set(Floats(), value);
}

HWY_INLINE Vector load(const float* from) {
  return hn::LoadU(Floats(), from);
}

HWY_INLINE void store(Vector value, float* into) {
  hn::StoreU(value, Floats(), into);
}

// Leaky ReLU, for a slope from 0 to 1.
HWY_INLINE Vector rectify(Vector x, Vector slope) {
  return hn::Max(x * slope, x);
}

// The first `count` lanes of a vector, or all of them. Memory past them is never touched.
class Part {
 public:
  HWY_INLINE explicit Part(std::size_t count)
      : count_(std::min(count, kLanes)), mask_(hn::FirstN(Floats(), count_)) {}

  // The other lanes are zero.
  HWY_INLINE Vector load(const float* from) const {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    return hn::MaskedLoad(mask_, Floats(), from);
#else
    return HWY_LIKELY(kLanes == 1 || count_ == kLanes) ? hn::LoadU(Floats(), from)
                                                       : load_few(from, count_);
#endif
  }

  HWY_INLINE void store(Vector value, float* into) const {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    hn::BlendedStore(value, mask_, Floats(), into);
#else
    // AVX2 has masked stores too, but they are very slow on AMD.
    if (HWY_LIKELY(kLanes == 1 || count_ == kLanes)) return hn::StoreU(value, Floats(), into);
    store_few(value, into, count_);
#endif
  }

 private:
  static HWY_NOINLINE Vector load_few(const float* from, std::size_t count) {
    float lanes[kLanes];
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kLanes; ++i) lanes[i] = i < count ? from[i] : 0;
    return hn::LoadU(Floats(), lanes);
  }

  static HWY_INLINE void store_few(Vector value, float* into, std::size_t count) {
    float lanes[kLanes];
    hn::StoreU(value, Floats(), lanes);
    const float* from = lanes;
#pragma GCC unroll 4
    for (std::size_t piece = kLanes / 2; piece > 0; piece /= 2) {
      if ((count & piece) == 0) continue;
      __builtin_memcpy(into, from, piece * sizeof(float));
      into += piece;
      from += piece;
    }
  }

  std::size_t count_;
  hn::Mask<Floats> mask_;
};

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
