#include "job/job.hpp"

#include <algorithm>

namespace darkfield {

void add_common_keys(SectionType& type) {
  constexpr Option::Type kText = Option::Type::text;
  type.options.push_back({"name", kText, "", "Names the layer, for from= and for overrides."});
  if (type.joins == Joins::layers || type.joins == Joins::previous_and_from) {
    type.options.push_back(
        {type.joins == Joins::layers ? "layers" : "from", kText, "",
         "Earlier layers by name or index, separated by commas; -1 is the one before."});
  }
  if (type.inputs.empty() || type.joins != Joins::by_type) return;
  type.options.push_back({"from", kText, "",
                          "Input layers by name or index, separated by commas; -1 is the one "
                          "before. By default, the nearest earlier value of each type."});
}

Option gpu_index_option() {
  return {
      .key = "gpu_index",
      .fallback = "auto",
      .help =
          "A row of 'darkfield devices', rows such as 0,1, all, -1 for the CPU, or auto. -i and "
          "DARKFIELD_GPU_INDEX come first.",
      .is_saved = false};
}

std::string JobLayer::name() const {
  const Entry* entry = section.find("name");
  return entry != nullptr ? entry->values[0] : "";
}

const OptionTable& Job::net_table() const {
  return kind->net_options(purpose);
}

std::string Job::label(std::size_t layer) const {
  return fmt::format("{} {}", layer, layers[layer].type->name);
}

PlanRow Job::row(std::size_t layer, Footprint footprint) const {
  const JobLayer& own = layers[layer];
  PlanRow made{label(layer), std::move(footprint), own.type->name, own.name(), own.inputs};
  std::erase(made.inputs, kNetInput);
  return made;
}

const SectionType* JobKind::find_section(std::string_view name) const {
  for (const SectionType* type : sections()) {
    if (type->name == name || (!name.empty() && type->alias == name)) return type;
  }
  return nullptr;
}

}  // namespace darkfield
