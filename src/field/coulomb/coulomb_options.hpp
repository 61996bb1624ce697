// The keys of [coulomb], and the physics that they describe.
#pragma once

#include "field/coulomb/potential_sum.hpp"
#include "field/values.hpp"

namespace darkfield {

OptionTable coulomb_options();

PairLaw read_law(const Options& options);
Field read_field(const StageSetup& setup);
Method read_method(const Options& options);
bool wants_electric_field(const Options& options, const Field& field);

}  // namespace darkfield
