// Training a model on labelled samples.
#pragma once

#include "nn/model.hpp"
#include "train/objective.hpp"

namespace darkfield {

// Sets the keys of [net] that the saved cfg must have to repeat the run.
std::unique_ptr<Objective> make_model_objective(Job& job, std::unique_ptr<Model> model,
                                                const RunSetup& setup);

// Its steps, in training_keys.cpp.
bool takes_steps(const Options& net);
void subdivide_for_ranks(Job& job, std::size_t ranks, Observer& observer);
void flip_for_crop(Job& job);
void check_unbuilt_keys(const Job& job, Observer& observer);

}  // namespace darkfield
