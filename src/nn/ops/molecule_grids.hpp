// [atoms], [grid] and [coulomb] as the first layers of a model, where they work on batches.
#pragma once

#include "nn/layer.hpp"

namespace darkfield {

std::vector<LayerType> molecule_layers();

const Grid& input_grid(const LayerSetup& setup);

}  // namespace darkfield
