// The sections of a job that fits atoms to a potential. Each adds its keys to a FitPlan.
#pragma once

#include "fit/system.hpp"
#include "job/section.hpp"

namespace darkfield {

struct FitSection : SectionType {
  // Returns what `darkfield check` shows as the section's output.
  std::string (*read)(const Options& options, FitPlan& plan);
};

std::vector<FitSection> fit_sections();

// [restraint], which reads its control files too.
FitSection restraint_section();

// Numbers separated by commas, each from `least`, which is not negative, to `most`.
std::vector<double> read_list(const Options& options, std::string_view key, double least,
                              double most);

}  // namespace darkfield
