// What a fit prints and writes.
#pragma once

#include "fit/solver/staged_fit.hpp"
#include "job/layer.hpp"

namespace darkfield {

inline constexpr std::string_view kFitFormats = ".mol2, .pqr, .csv or .png";

using FitWriter = std::function<void(OutputFile&, FitSystem&, const FittedCharges&)>;
// Returns nothing for another format.
FitWriter fit_writer(const Output& output);

// After the system has been read.
void describe_fit(const FitSystem& system, Report& report);
void report_fit(const FitSystem& system, const FittedCharges& fit, Report& report);

}  // namespace darkfield
