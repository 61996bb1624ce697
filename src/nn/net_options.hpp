// The keys of a model's [net], and which files go to them.
#pragma once

#include "config/options.hpp"

namespace darkfield {

// When a model runs, the keys of training are ignored.
const OptionTable& model_net_options(Purpose purpose);

}  // namespace darkfield
