// What a fit prints and writes.
#pragma once

#include "fit/solver/staged_fit.hpp"
#include "job/report.hpp"
#include "job/results.hpp"

namespace darkfield {

// Registers the fit's output formats; `system` must outlive `results`. If `has_log`, NAME.log.csv
// and NAME.log.png are left to the training loop.
void add_fit_formats(Results& results, FitSystem& system, bool has_log,
                     const std::function<const FittedCharges&()>& fitted);

// After the system has been read.
void describe_fit(const FitSystem& system, Report& report);
void report_fit(const FitSystem& system, const FittedCharges& fit, Report& report);

}  // namespace darkfield
