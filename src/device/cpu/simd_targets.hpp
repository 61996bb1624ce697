// Include before Highway. Our kernels keep arrays of vectors, which sizeless vectors do not allow,
// and SSSE3 would be one more copy to compile for processors that the baseline serves.
#pragma once

// Newer Highways add variants of AVX3 (ZEN4, SPR, AVX10_2), each one more copy that gains us
// nothing. Their names cannot be tested before Highway is included, but better targets have lower
// bits, so this mask covers whichever exist.
#define DARKFIELD_BEYOND_AVX3 (HWY_AVX3 - 1)

#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | DARKFIELD_BEYOND_AVX3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
