// Which ions the keys of [ions] ask for, and in what order they are placed.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "field/values.hpp"

namespace darkfield {

std::vector<std::string> ion_names();

struct IonPlan {
  IonSpecies named;  // by ion=, or the one that opposes the charge
  std::vector<IonSpecies> order;
};

// `charge` is that of the system so far. `litres` of solvent, if it is not 0, allow concentration=.
IonPlan plan_ions(const Options& options, double charge, double litres, Observer& observer);

// "12 NA and 10 CL", or "0 NA".
std::string ions_text(std::span<const IonSpecies> ions, const IonSpecies& named);

}  // namespace darkfield
