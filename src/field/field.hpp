// What potentials add to the program: their stages, tuning and checks.
#pragma once

#include "field/values.hpp"
#include "job/registry.hpp"

namespace darkfield {

void register_field(Registry& registry);

StageType grid_stage();
StageType points_stage();
StageType coulomb_stage();
StageType ions_stage();

}  // namespace darkfield
