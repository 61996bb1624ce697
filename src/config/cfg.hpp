// Darknet's cfg syntax: [sections] of key=value lines. What the keys mean is in options.hpp.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/input_file.hpp"
#include "base/observer.hpp"

namespace darkfield {

struct Entry {
  std::string key;
  std::vector<std::string> values;  // one, unless several are quoted or on the command line
  Place place;
  Path folder;  // where a relative path is looked for before the working directory
};

struct Section {
  std::string type;
  Place place;
  std::vector<Entry> entries;

  const Entry* find(std::string_view key) const;
  // Replaces the entry of the same key, if there is one.
  void set(Entry entry);
};

// A key that is repeated with another value is an Error in the sections for which `is_strict`
// holds. In the others the first wins, as in darknet, with a warning.
std::vector<Section> read_cfg(LineReader& reader, const Path& folder, Observer& observer,
                              bool (*is_strict)(std::string_view section) = nullptr);

// What to write after key= for `read_cfg` to give `values`: in quotes, if they need them. A line
// break becomes a blank.
std::string written_value(std::vector<std::string> values);

}  // namespace darkfield
