// The self-test of the optimisers.
#pragma once

#include "device/trial.hpp"

namespace darkfield::selftest {

void check_optimizers(Trial& trial);

}  // namespace darkfield::selftest
