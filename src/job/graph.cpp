// Which layers feed which.
#include <algorithm>

#include "base/text.hpp"
#include "job/loading.hpp"

namespace darkfield {
namespace {

void check_name(const Job& job, std::size_t index) {
  const std::string name = job.layers[index].name();
  if (name.empty()) return;
  const Place& place = job.layers[index].section.find("name")->place;
  if (parse_integer(name) || name.find_first_of(",=/") != std::string::npos) {
    place.fail("a name may not be a number, or hold a comma, a slash or an equals sign");
  }
  for (std::size_t other = 0; other < index; ++other) {
    if (job.layers[other].name() == name) {
      place.fail("the layer at {} is already named {}", job.layers[other].section.place.text(),
                 quote(name));
    }
  }
}

std::size_t resolve(const Job& job, std::size_t index, std::string_view word, const Place& place) {
  if (const auto number = parse_integer(word)) {
    const std::int64_t source = *number < 0 ? static_cast<std::int64_t>(index) + *number : *number;
    if (source < 0 || source >= static_cast<std::int64_t>(index)) {
      place.fail("{} is not a layer before this one, which has index {}", word, index);
    }
    return source;
  }
  std::vector<std::string> names;
  for (std::size_t source = 0; source < index; ++source) {
    if (job.layers[source].name().empty()) continue;
    names.push_back(job.layers[source].name());
    if (names.back() == word) return source;
  }
  place.fail("no earlier layer is named {}{}", quote(word), suggestion(word, names));
}

std::vector<std::size_t> inputs_by_position(const Job& job, std::size_t index) {
  const SectionType* type = job.layers[index].type;
  const Section& section = job.layers[index].section;
  std::vector<std::size_t> inputs;
  if (type->joins != Joins::layers) inputs.push_back(index == 0 ? kNetInput : index - 1);
  if (type->joins != Joins::previous) {
    const std::string key = type->joins == Joins::layers ? "layers" : "from";
    const Entry* entry = section.find(key);
    if (entry == nullptr) section.place.fail("[{}] needs {}=", section.type, key);
    std::string_view list = entry->values[0];
    if (list.ends_with(',')) list.remove_suffix(1);
    for (const std::string_view word : split(list, ','))
      inputs.push_back(resolve(job, index, word, entry->place));
  }
  for (const std::size_t input : inputs) {
    if (input == kNetInput || job.layers[input].type->output == type->inputs[0]) continue;
    const JobLayer& source = job.layers[input];
    section.place.fail("[{}] at {} gives {}, but [{}] takes {}", source.section.type,
                       source.section.place.text(), source.type->output, section.type,
                       type->inputs[0]);
  }
  return inputs;
}

std::vector<std::size_t> inputs_by_type(const Job& job, std::size_t index) {
  const SectionType* type = job.layers[index].type;
  const Section& section = job.layers[index].section;
  std::vector<std::string_view> missing = type->inputs;
  std::vector<std::size_t> inputs;
  if (const Entry* from = section.find("from")) {
    for (const std::string_view word : split(from->values[0], ',')) {
      inputs.push_back(resolve(job, index, word, from->place));
      const JobLayer& source = job.layers[inputs.back()];
      const auto need = std::ranges::find(missing, source.type->output);
      if (need == missing.end()) {
        const bool again = std::ranges::count(type->inputs, source.type->output) > 0;
        from->place.fail("[{}] at {} gives {}, which [{}] {}", source.section.type,
                         source.section.place.text(), source.type->output, section.type,
                         again ? "already has" : "does not take");
      }
      missing.erase(need);
    }
  }
  for (const std::string_view need : missing) {
    std::size_t after = index;
    while (after > 0 && job.layers[after - 1].type->output != need) --after;
    if (after == 0) {
      std::vector<std::string> givers;
      for (const SectionType* known : job.kind->sections()) {
        if (known->output == need && known != type)
          givers.push_back(fmt::format("[{}]", known->name));
      }
      section.place.fail("[{}] needs {}, and no earlier layer gives any; put {} before it",
                         section.type, need, join(givers, " or "));
    }
    inputs.push_back(after - 1);
  }
  return inputs;
}

}  // namespace

void connect_layers(Job& job) {
  for (std::size_t index = 0; index < job.layers.size(); ++index) {
    check_name(job, index);
    JobLayer& layer = job.layers[index];
    layer.inputs = layer.type->joins == Joins::by_type ? inputs_by_type(job, index)
                                                       : inputs_by_position(job, index);
  }
}

}  // namespace darkfield
