#include <utility>

#include "device/cpu/backend.hpp"
#include "device/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "device/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

std::pair<const char*, std::size_t> this_target() {
  return {HWY_ARCH_X86 && kLanes == 16 ? "AVX-512" : hwy::TargetName(HWY_TARGET), kLanes};
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {

HWY_EXPORT(this_target);

std::string simd_name() {
  return HWY_DYNAMIC_DISPATCH(this_target)().first;
}

std::size_t simd_lanes() {
  return HWY_DYNAMIC_DISPATCH(this_target)().second;
}

}  // namespace darkfield::cpu
#endif
