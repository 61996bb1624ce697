// What neural networks add to the program: a kind of job, its layers, tuning and checks.
#pragma once

#include "job/registry.hpp"
#include "nn/layer.hpp"

namespace darkfield {

void register_networks(Registry& registry);

const JobKind& model_kind();
// A program's own layer. The caller has checked that the name is free.
void register_layer(LayerType type);

}  // namespace darkfield
