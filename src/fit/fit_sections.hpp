// The sections of a job that fits atoms to a potential. They only plan: each adds to its FitJob.
#pragma once

#include "fit/solver/descent.hpp"
#include "job/layer.hpp"

namespace darkfield {

struct FitJob {
  FitPlan plan;
  Learned learned;
  Method method = Method::automatic;
  double tolerance = 0;
};

// In a fit these take the place of the sections of the same names.
std::vector<LayerType> fit_sections();

}  // namespace darkfield
