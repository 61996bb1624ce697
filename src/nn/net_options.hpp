// The keys of [net], and which files go to them.
#pragma once

#include "config/options.hpp"
#include "nn/tensor_plan.hpp"

namespace darkfield {

// When a model runs, the keys of training are ignored.
const OptionTable& net_options(bool for_model, Purpose purpose);

}  // namespace darkfield
