// The sections that a cfg may have, and the jobs that are built in.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/layer.hpp"

namespace darkfield {

// Each type's table also has the keys that all layers share: name and from.
const std::vector<LayerType>& layer_types();
// The sections of a job that fits atoms to a potential.
const std::vector<LayerType>& fit_layer_types();
// Among the first of those, and those that a program has registered.
const LayerType* find_layer_type(std::string_view name);
void register_layer_type(LayerType type);
// What Darkfield lacks, if `section` is one of darknet's that is not built.
std::optional<std::string_view> lacking_feature(std::string_view section);

std::string_view value_name(ValueType type);

std::vector<std::string> bundled_jobs();
std::optional<std::string_view> bundled_job(std::string_view name);

}  // namespace darkfield
