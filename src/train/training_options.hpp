// The keys of [net] that only training reads.
#pragma once

#include "config/options.hpp"

namespace darkfield {

// Those of the loop and its optimiser, and those of a model's data.
OptionTable loop_options();
OptionTable data_options();

}  // namespace darkfield
