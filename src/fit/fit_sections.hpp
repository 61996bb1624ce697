// The sections of a job that fits atoms to a potential. Each adds its keys to a FitJob.
#pragma once

#include "fit/solver/descent.hpp"
#include "job/section.hpp"

namespace darkfield {

struct FitJob {
  FitPlan plan;
  Learned learned;
  Method method = Method::automatic;
  double tolerance = 0;
};

struct FitSection : SectionType {
  // Returns what `darkfield check` shows as the section's output.
  std::string (*read)(const Options& options, FitJob& job);
};

std::vector<FitSection> fit_sections();

}  // namespace darkfield
