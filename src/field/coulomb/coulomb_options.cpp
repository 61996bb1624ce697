#include "field/coulomb/coulomb_options.hpp"

#include <cmath>

#include "base/readable.hpp"
#include "io/maps/map_files.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

std::string describe_medium(const Options& options) {
  const double dielectric = options.real("dielectric"), salt = options.real("ionic_strength");
  const bool by_distance = options.flag("distance_dependent");
  std::string text = fmt::format("ε = {:g}{}", dielectric, by_distance ? "r" : "");
  if (salt > 0) return text + fmt::format(", {:g} M salt", salt);
  return dielectric == 1 && !by_distance ? "vacuum, " + text : text;
}

}  // namespace

OptionTable coulomb_options() {
  std::vector<std::string> units;
  units.reserve(kPotentialUnits.size());
  for (const PotentialUnit& unit : kPotentialUnits) units.emplace_back(unit.name);
  return {
      {.key = "units",
       .type = Type::choice,
       .fallback = "kT/e",
       .help = "Of the potential.",
       .choices = units},
      {"temperature", Type::real, "298.15", "In K, for kT/e and for screening.", 0.01, 1e6},
      {"dielectric", Type::real, "1", "The relative permittivity, the same everywhere.", 0.001,
       1e6},
      {"distance_dependent", Type::flag, "0", "1 makes the permittivity dielectric times r in Å."},
      {"ionic_strength", Type::real, "0",
       "In mol/l. Screens each charge by exp(-κr), and needs dielectric to be given.", 0, 100},
      {"softening", Type::real, "0", "In Å. Replaces r² by r² + softening².", 0, 1e4},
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
       .help = "direct sums every pair; fast takes linear time; auto picks the quicker.",
       .choices = {"auto", "direct", "fast"}},
      {"tolerance", Type::real, "1e-4",
       "The most RMS error over RMS potential, at points 1 Å or more from every atom.", 1e-5, 1e-2},
      {.key = "field",
       .type = Type::choice,
       .fallback = "0",
       .help =
           "1 also gives the electric field at [points], by the direct sum. auto does so for up "
           "to 10¹⁰ pairs of an atom and a point.",
       .choices = {"0", "1", "auto"}},
      {.key = "add",
       .type = Type::file,
       .help = "Sums onto this map, which must be on the same grid; see like in [grid].",
       .claim = [](const Path& path) { return is_map_file(path) ? Claim::possible : Claim::none; },
       .updated_in_place = true},
      {.key = "add_units",
       .type = Type::choice,
       .help = "Of the map in add, if its file states none.",
       .choices = units},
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
  const double temperature = options.real("temperature"), dielectric = options.real("dielectric");
  const double salt = options.real("ionic_strength");
  if (salt > 0 && !options.given("dielectric")) {
    options.place("ionic_strength")
        .fail("ionic_strength needs the solvent's dielectric as well, such as dielectric=78.5");
  }
  return {coulomb_constant(kPotentialUnits.at(options.choice("units")), temperature) / dielectric,
          options.flag("distance_dependent"), debye_kappa(salt, dielectric, temperature),
          options.real("softening")};
}

Field read_field(const StageSetup& setup) {
  const Options& options = setup.options;
  if (options.given("scale"))
    options.place("scale").fail("scale is for a network's input; a map keeps its units");
  return {setup.input<AtomsValue>(),
          setup.input<TargetsValue>(),
          read_law(options),
          kPotentialUnits.at(options.choice("units")),
          options.real("temperature"),
          describe_medium(options),
          options.choice("surface") == 1,
          options.real("surface_range"),
          options.real("tolerance")};
}

Method read_method(const Options& options) {
  constexpr std::array kMethods{Method::automatic, Method::direct, Method::fast};
  return kMethods.at(options.choice("method"));
}

bool wants_electric_field(const Options& options, const Field& field) {
  constexpr double kMostPairs = 1e10;
  const Targets& targets = field.where.targets;
  if (options.text("field") == "1") {
    if (targets.grid) options.place("field").fail("field needs [points], not a [grid]");
    return true;
  }
  const double pairs =
      static_cast<double>(field.source.atoms.size()) * static_cast<double>(targets.count());
  return options.text("field") != "0" && !targets.grid && pairs <= kMostPairs;
}

}  // namespace darkfield
