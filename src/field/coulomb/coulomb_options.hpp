// The keys of [coulomb], and the physics that they describe.
#pragma once

#include "field/coulomb/potential_sum.hpp"
#include "field/values.hpp"

namespace darkfield {

OptionTable coulomb_options();

PairLaw read_law(const Options& options);
Field read_field(const StageSetup& setup);
Method read_method(const Options& options);
bool wants_electric_field(const Options& options, const Field& field);

// The map that add= sums onto.
struct AddendFile {
  Path path;          // empty without add=
  std::string units;  // from add_units=, or empty
};

// Throws the Error that `read_addend` would, as far as the file's header shows it.
AddendFile plan_addend(const Options& options, Field& field);
// The map's values, converted to the field's units.
HostArray<float> read_addend(const AddendFile& file, const Field& field);

}  // namespace darkfield
