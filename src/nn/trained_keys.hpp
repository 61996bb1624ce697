// Keeps a job in agreement with the training that made its weights or its checkpoint.
#pragma once

#include "job/job.hpp"

namespace darkfield {

// Where the cfg of that training is known, the job takes from it how images are resized and what
// the classes are called, and a layer that would compute something else is an Error. Where nothing
// says how to resize, a classifier gets center_crop=1, as in AlexeyAB's darknet.
void follow_training(Job& job);

// The saved cfg of the weights among the arguments of a bundled job. Weights to run must have one.
std::optional<Path> cfg_of_weights(const JobRequest& request);

}  // namespace darkfield
