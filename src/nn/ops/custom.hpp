// A layer whose arithmetic is a user's. It sees whole samples in the users' order.
#pragma once

#include "nn/tensor_layer.hpp"

namespace darkfield {

std::unique_ptr<Layer> custom_layer(const LayerSetup& setup, node::Custom custom, const Shape& out);

// A section that takes the layer before it, with these keys.
LayerType custom_section(std::string_view name, std::string_view summary, OptionTable options,
                         std::function<std::unique_ptr<Layer>(const LayerSetup&)> make);

}  // namespace darkfield
