// The keys of [restraint], and what they ask of a fit.
#pragma once

#include "config/options.hpp"
#include "fit/plan.hpp"

namespace darkfield {

OptionTable restraint_options();

// Reads the control files too.
RestraintPlan read_restraint(const Options& options);

// Numbers separated by commas, each from `least` to `most`.
std::vector<double> read_list(const Options& options, std::string_view key, double least,
                              double most);

}  // namespace darkfield
