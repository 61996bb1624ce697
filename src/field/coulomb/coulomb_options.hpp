// The keys of [coulomb], and the physics that they describe.
#pragma once

#include "field/coulomb/potential_sum.hpp"
#include "field/values.hpp"

namespace darkfield {

OptionTable coulomb_options();
// The key units, without the units of a field.
Option potential_units_option();
Option dielectric_option();

// For a potential alone, so the units of a field are refused.
PairLaw read_law(const Options& options);
// Refuses a law that has no sum with this boundary.
void check_law(const Options& options, const PairLaw& law, Boundary boundary);
// Whether the atoms have water in bulk.
bool has_solvent(const AtomsValue& source);
// Refuses `key`, which stands for a solvent, if the atoms have their own.
void refuse_double_screening(const Options& options, std::string_view key,
                             const AtomsValue& source);
Field read_field(const StageSetup& setup);
Method read_method(const Options& options);
bool wants_electric_field(const Options& options, const Field& field);
// Says so if a periodic sum of these atoms needs a background.
void describe_background(const AtomsValue& source, Report& report);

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
