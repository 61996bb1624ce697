// Training a model on labelled samples.
#pragma once

#include "job/network.hpp"
#include "train/objective.hpp"

namespace darkfield {

// The data and class names that it finds go into the job's [net], so that its resolved cfg has
// them.
std::unique_ptr<Objective> make_model_objective(Job& job, const Network& network, Profile& profile,
                                                Observer& observer);

}  // namespace darkfield
