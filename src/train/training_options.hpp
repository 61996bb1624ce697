// The keys of [net] that only training reads.
#pragma once

#include "config/options.hpp"

namespace darkfield {

// Those of the loop and its optimiser.
OptionTable loop_options();

}  // namespace darkfield
