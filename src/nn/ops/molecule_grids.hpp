// [atoms], [grid] and [coulomb] as the first layers of a model, where they work on batches.
#pragma once

#include "job/layer.hpp"

namespace darkfield {

std::unique_ptr<Layer> batch_atoms(const LayerSetup& setup);
std::unique_ptr<Layer> batch_grid(const LayerSetup& setup);
std::unique_ptr<Layer> batch_coulomb(const LayerSetup& setup);

inline LayerType also_in_models(LayerType type, std::unique_ptr<Layer> (*make)(const LayerSetup&)) {
  type.make_in_model = make;
  return type;
}

}  // namespace darkfield
