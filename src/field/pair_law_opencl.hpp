// The pair law as kernels/field/common.cl takes it: build options and one argument.
#pragma once

#include "device/opencl/kernels.hpp"
#include "field/pair_law.hpp"

namespace darkfield::opencl {

struct LawArgument {
  explicit LawArgument(const PairLaw& law)
      : kappa(static_cast<float>(law.kappa)),
        softening_squared(static_cast<float>(law.softening * law.softening)) {}
  float kappa;
  float softening_squared;
};

inline std::string law_options(const PairLaw& law) {
  return fmt::format(" -DSQUARED={:d} -DSCREENED={:d} -DSKIPS_SELF={:d}", law.squared,
                     law.screened(), law.skips_self);
}

}  // namespace darkfield::opencl
