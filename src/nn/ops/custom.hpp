// A layer whose arithmetic is a user's. It sees whole samples in the users' order.
#pragma once

#include "nn/layer.hpp"

namespace darkfield {

Layer custom_layer(const LayerSetup& setup, node::Custom custom, const Shape& out);

}  // namespace darkfield
