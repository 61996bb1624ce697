#include "field/coulomb/coulomb_options.hpp"

#include <algorithm>
#include <cmath>

#include "base/elements.hpp"
#include "field/maps/stored_units.hpp"
#include "field/points/riders.hpp"
#include "io/maps/map_files.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

// With one of these, the potential is in `potential`, an index into kPotentialUnits.
struct FieldUnit {
  std::string_view name;
  std::size_t potential;
  double scale;  // from that unit per Å
};

constexpr std::size_t kVolts = 3, kHartrees = 4;
static_assert(kPotentialUnits[kVolts].name == "V" && kPotentialUnits[kHartrees].name == "au");
constexpr std::array<FieldUnit, 7> kFieldUnits{{{"MV/cm", kVolts, 100},
                                                {"V/nm", kVolts, 10},
                                                {"V/Å", kVolts, 1},
                                                {"V/A", kVolts, 1},
                                                {"GV/m", kVolts, 10},
                                                {"V/m", kVolts, 1e10},
                                                {"au/Bohr", kHartrees, kBohr}}};

// The unit of a field that the key units names, or null if it names a potential's.
const FieldUnit* field_unit(const Options& options) {
  const std::size_t choice = options.choice("units");
  return choice < kPotentialUnits.size() ? nullptr
                                         : &kFieldUnits.at(choice - kPotentialUnits.size());
}

[[noreturn]] void refuse_field_unit(const Options& options) {
  options.place("units").fail(
      "{} is a unit of the field, and this gives only the potential; use V or kT/e, or the job "
      "probe",
      options.text("units"));
}

PairLaw law_in(const PotentialUnit& unit, const Options& options) {
  const double temperature = options.real("temperature"), dielectric = options.real("dielectric");
  const double salt = options.real("ionic_strength");
  if (salt > 0 && !options.given("dielectric")) {
    options.place("ionic_strength")
        .fail("ionic_strength needs the solvent's dielectric as well, such as dielectric=78.5");
  }
  const PairLaw law{.scale = coulomb_constant(unit, temperature) / dielectric,
                    .squared = options.flag("distance_dependent"),
                    .kappa = debye_kappa(salt, dielectric, temperature),
                    .softening = options.real("softening"),
                    .smearing = options.given("smearing") ? options.real("smearing") : 0};
  if (law.smearing > 0 && (law.squared || law.screened() || law.softening > 0)) {
    options.place("smearing")
        .fail("smearing is for Coulomb's own law; drop it, or {}",
              law.squared      ? "distance_dependent"
              : law.screened() ? "ionic_strength"
                               : "softening");
  }
  return law;
}

// The beads of a coarse-grained water leave the screening to a dielectric constant.
bool has_atomic_water(const AtomsValue& source) {
  return std::ranges::any_of(source.waters(), [&](const std::vector<std::uint32_t>& water) {
    return source.atoms.labels[water[0]].atomic_number == kOxygen &&
           std::ranges::any_of(water,
                               [&](std::uint32_t i) { return source.atoms.charges[i] != 0; });
  });
}

// In e. Rounded charges leave less.
constexpr double kLeastNetCharge = 0.005;

void warn_of_charged_selection(const Field& field, Observer& observer) {
  const AtomsValue& source = field.source;
  const double charge = source.atoms.total_charge();
  if (source.boundary != Boundary::periodic || field.law.screened() || !source.is_selection ||
      std::abs(charge) < kLeastNetCharge)
    return;
  observer.warn(
      fmt::format("the selected atoms have a net charge of {:+.4g} e, which a uniform background "
                  "cancels; select the counter-ions too, or use boundary=open",
                  charge));
}

std::string describe_medium(const Options& options, bool has_water) {
  const double dielectric = options.real("dielectric"), salt = options.real("ionic_strength");
  const bool by_distance = options.flag("distance_dependent");
  std::string text = fmt::format("ε = {:g}{}", dielectric, by_distance ? "r" : "");
  if (salt > 0) return text + fmt::format(", {:g} M salt", salt);
  if (const double width = options.real("smearing"); width > 0)
    text += fmt::format(", smeared by {:g} Å", width);
  return dielectric == 1 && !by_distance && !has_water ? "vacuum, " + text : text;
}

}  // namespace

Option potential_units_option() {
  return {.key = "units",
          .type = Type::choice,
          .fallback = "kT/e",
          .help = "Of the potential.",
          .choices = potential_unit_names()};
}

Option dielectric_option() {
  return {"dielectric", Type::real, "1", "The relative permittivity, the same everywhere.",
          0.001,        1e6};
}

OptionTable coulomb_options() {
  Option units = potential_units_option();
  units.help =
      "Of the potential, with the field in that per Å. From MV/cm on: of the field at [points], "
      "with the potential in V or au.";
  for (const FieldUnit& unit : kFieldUnits) units.choices.emplace_back(unit.name);
  return {
      units,
      {"temperature", Type::real, "298.15", "In K, for kT/e and for screening.", 0.01, 1e6},
      dielectric_option(),
      {"distance_dependent", Type::flag, "0", "1 makes the permittivity dielectric times r in Å."},
      {"ionic_strength", Type::real, "0",
       "In mol/l. Screens each charge by exp(-κr), and needs dielectric to be given.", 0, 100},
      {"softening", Type::real, "0", "In Å. Replaces r² by r² + softening².", 0, 1e4},
      {"smearing", Type::real, "0",
       "In Å. Makes each charge a Gaussian of this standard deviation.", 0, 100},
      {.key = "exclude",
       .type = Type::choice,
       .fallback = "auto",
       .help =
           "What a target on an atom or a bond does not feel: the atoms up to three bonds away, "
           "or its residue or molecule. auto is none, but for a bond both bonded and residue.",
       .choices = {"auto", "none", "bonded", "residue", "molecule"}},
      {"scale", Type::real, "1", "In a network: multiplies the potential."},
      {.key = "boundary",
       .type = Type::choice,
       .fallback = "auto",
       .help = "periodic sums over the cell's images, and slab over those along a and b. auto is "
               "periodic if the atoms fill a simulation's cell or their file says so, and open for "
               "a solute.",
       .choices = {"auto", "open", "periodic", "slab"}},
      {.key = "method",
       .type = Type::choice,
       .fallback = "auto",
       .help =
           "direct sums every pair, or in a cell is Ewald's sum; fast takes linear time, in a cell "
           "by particle-mesh Ewald; auto picks the quicker.",
       .choices = {"auto", "direct", "fast"}},
      {"tolerance", Type::real, "1e-4",
       "The most RMS error over RMS potential, at points 1 Å or more from every atom; "
       "and likewise for the field and the forces.",
       1e-5, 1e-2},
      {.key = "field",
       .type = Type::choice,
       .fallback = "0",
       .help = "1 also gives the electric field at [points], and at the atoms the forces and the "
               "virial. auto does so wherever there are [points].",
       .choices = {"0", "1", "auto"}},
      {.key = "add",
       .type = Type::file,
       .help = "Sums onto this map, which must be on the same grid; see like in [grid].",
       .claim = [](const Path& path) { return is_map_file(path) ? Claim::possible : Claim::none; },
       .updated_in_place = true},
      {.key = "add_units",
       .type = Type::choice,
       .help = "Of the map in add, if its file states none.",
       .choices = potential_unit_names()},
      {.key = "surface",
       .type = Type::choice,
       .fallback = "viewer",
       .help = "Colours a picture's surface by ε = 4r as viewers do, or by the law of the map.",
       .choices = {"viewer", "map"}},
      {"surface_range", Type::real, "0",
       "The surface's colours run over ± this, in kT/e for viewer and in units for map. 0 means 10 "
       "kcal/mol/e for viewer, and fitted for map.",
       0, 1e12},
  };
}

PairLaw read_law(const Options& options) {
  if (field_unit(options) != nullptr) refuse_field_unit(options);
  return law_in(kPotentialUnits.at(options.choice("units")), options);
}

void check_law(const Options& options, const PairLaw& law, Boundary boundary) {
  if (boundary == Boundary::open) return;
  const auto refuse = [&](std::string_view key, std::string_view instead) {
    options.place(key).fail("{} is not for a {} sum; {}, or use boundary=open", key,
                            name_of(boundary), instead);
  };
  if (law.squared) refuse("distance_dependent", "drop it");
  if (law.softening > 0) refuse("softening", "give smearing= in its place");
  if (law.screened() && boundary == Boundary::slab) refuse("ionic_strength", "drop it");
}

bool has_solvent(const AtomsValue& source) {
  constexpr std::size_t kLeastAtoms = 150;  // crystal and bound waters are fewer
  if (!source.has_water) return false;
  if (source.boundary != Boundary::open) return true;
  const std::vector<bool> is_water = source.matches("water");
  std::size_t wet = 0, dry = 0;
  for (std::size_t i = 0; i < is_water.size(); ++i) {
    if (source.is_in.empty() || source.is_in[i]) ++(is_water[i] ? wet : dry);
  }
  return wet >= kLeastAtoms && (wet > dry || source.is_solvated());
}

void refuse_double_screening(const Options& options, std::string_view key,
                             const AtomsValue& source) {
  if ((key == "dielectric" && options.real(key) == 1) || !has_solvent(source) ||
      !has_atomic_water(source))
    return;
  fail(
      "{}: {} stands for a solvent, and {} has explicit water, so it would screen twice; drop it, "
      "or leave the solvent out with select='not water and not ions'",
      options.place(key).text(), key, source.title);
}

Field read_field(const StageSetup& setup) {
  const Options& options = setup.options;
  if (options.given("scale"))
    options.place("scale").fail("scale is for a network's input; a map keeps its units");
  const auto& source = setup.input<AtomsValue>();
  const auto& where = setup.input<TargetsValue>();
  const FieldUnit* electric = field_unit(options);
  if (electric != nullptr && where.targets.grid) refuse_field_unit(options);
  // A bond's result is a field, so there au is the atomic unit of one.
  if (has_bonds(where) && options.choice("units") == kHartrees) electric = &kFieldUnits.back();
  const PotentialUnit& unit =
      kPotentialUnits.at(electric != nullptr ? electric->potential : options.choice("units"));
  Field field{source,
              where,
              law_in(unit, options),
              unit,
              options.real("temperature"),
              describe_medium(options, has_solvent(source)),
              options.choice("surface") == 1,
              options.real("surface_range"),
              options.real("tolerance")};
  field.electric_unit = electric != nullptr
                            ? ElectricUnit{std::string(electric->name), electric->scale}
                            : ElectricUnit{fmt::format("{}/Å", unit.name)};
  const std::string_view screening = field.law.screened() ? "ionic_strength"
                                     : field.law.squared  ? "distance_dependent"
                                                          : "dielectric";
  refuse_double_screening(options, screening, source);
  check_law(options, field.law, source.boundary);
  warn_of_charged_selection(field, setup.observer);
  return field;
}

Method read_method(const Options& options) {
  constexpr std::array kMethods{Method::automatic, Method::direct, Method::fast};
  return kMethods.at(options.choice("method"));
}

bool wants_electric_field(const Options& options, const Field& field) {
  if (field.where.targets.grid) {
    if (options.text("field") == "1")
      options.place("field").fail("field needs [points], not a [grid]");
    return false;
  }
  const bool is_needed = has_bonds(field.where) || field_unit(options) != nullptr;
  if (is_needed && options.given("field") && options.text("field") == "0") {
    options.place("field").fail(
        "field=0 leaves out what {} asks for",
        has_bonds(field.where) ? "bond=" : "units=" + options.text("units"));
  }
  return is_needed || options.text("field") != "0";
}

void describe_background(const AtomsValue& source, Report& report) {
  const double charge = source.atoms.total_charge();
  if (std::abs(charge) < kLeastNetCharge) return;
  report.json["background_charge"] = -charge;
  report.lines.push_back(
      {"background", fmt::format("a uniform {:+.4g} e cancels the net charge", -charge)});
}

}  // namespace darkfield
