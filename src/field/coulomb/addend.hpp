// The map that add= sums onto.
#pragma once

#include "config/options.hpp"
#include "field/values.hpp"

namespace darkfield {

struct AddendFile {
  Path path;          // empty without add=
  std::string units;  // from add_units=, or empty
};

// Throws the Error that `read_addend` would, as far as the file's header shows it.
AddendFile plan_addend(const Options& options, const Field& field);
// On the field's grid and in its units.
HostArray<float> read_addend(const AddendFile& file, const Field& field);

}  // namespace darkfield
