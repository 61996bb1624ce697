// Sections that only arrange operators of nn/ops and nn/convolution.
#pragma once

#include "nn/layer.hpp"

namespace darkfield {

Operator convolution_layers();
Operator joining_layers();
Operator resampling_layers();
Operator head_layers();
Operator kernel_layers();

}  // namespace darkfield
