// Training a model on labelled samples.
#pragma once

#include "nn/model.hpp"
#include "train/objective.hpp"

namespace darkfield {

// Sets the keys of [net] that the saved cfg must have to repeat the run.
std::unique_ptr<Objective> make_model_objective(Job& job, std::unique_ptr<Model> model,
                                                const RunSetup& setup);

}  // namespace darkfield
