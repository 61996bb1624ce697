// The keys of [net], and which files go to them.
#pragma once

#include "compute/tensor_plan.hpp"
#include "config/options.hpp"

namespace darkfield {

// When a model runs, the keys of training are ignored.
const OptionTable& net_options(bool for_model, Purpose purpose);

}  // namespace darkfield
