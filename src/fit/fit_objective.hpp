// Charges and positions as something for the training loop to learn.
#pragma once

#include "fit/charge_fit.hpp"
#include "train/objective.hpp"

namespace darkfield {

// Reads every conformer.
std::unique_ptr<Objective> make_fit_objective(std::unique_ptr<ChargeFit> fit, Observer& observer);

}  // namespace darkfield
