// The pair law and the near field as kernels/field/common.cl and near.cl take them: build options,
// and one argument each.
#pragma once

#include "device/opencl/kernels.hpp"
#include "field/fixed_point.hpp"
#include "field/near_field.hpp"

namespace darkfield::opencl {

struct LawArgument {
  explicit LawArgument(const PairLaw& law)
      : kappa(static_cast<float>(law.kappa)),
        softening_squared(static_cast<float>(law.softening * law.softening)),
        beta(static_cast<float>(std::sqrt(law.beta_squared()))),
        to_x(static_cast<float>(2 * law.beta_squared() / kSmearedReach)) {}
  float kappa, softening_squared, beta, to_x;
};

inline std::string law_options(const PairLaw& law) {
  std::string options =
      fmt::format(" -DSQUARED={:d} -DSCREENED={:d} -DSKIPS_SELF={:d} -DSMEARED={:d}", law.squared,
                  law.screened(), law.skips_self, law.smeared());
  if (!law.smeared()) return options;
  options += " -DSMEARED_POWERS=";
  for (const double power : smeared_powers()) options += fmt::format("{:.8e}f,", power);
  options.pop_back();
  return options;
}

struct NearArgument {
  explicit NearArgument(const NearField& near)
      : reach(to_fixed(near.cutoff)),
        cutoff_squared(static_cast<float>(near.cutoff * near.cutoff)),
        scale(2 / cutoff_squared),
        self_term(static_cast<float>(near.self_term())) {
    std::ranges::copy(near.coefficients, coefficients.begin());
  }
  Fixed reach;
  float cutoff_squared;
  float scale;
  std::array<float, kMaxNearDegree + 1> coefficients{};
  float self_term;
  float padding = 0;
};

inline std::string near_options(const NearField& near) {
  return law_options(near.law) + fmt::format(" -DDEGREE={}", near.degree);
}

}  // namespace darkfield::opencl
