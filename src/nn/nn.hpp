// What neural networks add to the program: a kind of job, its layers, tuning and checks.
#pragma once

#include "job/registry.hpp"
#include "nn/layer.hpp"

namespace darkfield {

void register_networks(Registry& registry);

// Null unless the job is a network whose input is a tensor.
std::unique_ptr<Model> tensor_model(const Job& job);
// A program's own layer. The caller has checked that the name is free.
void register_layer(LayerType type);

}  // namespace darkfield
