// What a cfg needs to know of a type of section, whichever kind of job has it.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "config/options.hpp"

namespace darkfield {

// How a layer finds its inputs. Except for by_type, the first layer's input is that of [net].
enum class Joins {
  by_type,            // the nearest earlier value of each type, unless from= chooses
  previous,           // the layer before
  previous_and_from,  // that, then those in from=
  layers,             // those in layers=
};

struct SectionType {
  std::string_view name;
  std::string_view summary;
  std::vector<std::string_view> inputs;  // the names of their types of value
  std::string_view output;
  std::string_view writes;  // the extensions that -o takes, for the help
  OptionTable options;
  std::string_view alias = {};
  Joins joins = Joins::by_type;
  bool has_stray_keys = false;  // published cfgs give it unknown and repeated keys
};

// Adds the keys that all sections share: name, and from or layers.
void add_common_keys(SectionType& type);

template <class Types>
std::vector<const SectionType*> addresses_of(const Types& types) {
  std::vector<const SectionType*> all;
  all.reserve(types.size());
  for (const SectionType& type : types) all.push_back(&type);
  return all;
}

}  // namespace darkfield
