#include "fit/fit_sections.hpp"

#include "base/elements.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "field/coulomb/coulomb_options.hpp"
#include "fit/io/geometry_files.hpp"
#include "io/maps/map_files.hpp"
#include "io/molecules/molecule_files.hpp"
#include "molecule/selection.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

bool is_potential_file(const Path& path) {
  if (is_map_file(path)) return true;
  if (is_geometry_file(path) || is_charge_list(path) || is_resp_control(path)) return false;
  // A file that is named like a potential goes on to the reader, which says what is wrong with it.
  const std::string extension = format_extension(path);
  if (extension.ends_with("esp") || extension == ".espot") return true;
  try {
    return esp_file_kind(path) != EspFile::none;
  } catch (const Error&) {
    return extension == ".dat" || extension == ".txt" || extension == ".csv";
  }
}

template <bool (*kMatches)(const Path&)>
Claim claim_where(const Path& path) {
  return kMatches(path) ? Claim::certain : Claim::none;
}

Claim claim_initial(const Path& path) {
  return is_charge_list(path) && !is_geometry_file(path) ? Claim::certain : Claim::none;
}

Claim claim_atoms(const Path& path) {
  if (is_geometry_file(path)) return Claim::certain;
  return molecule_file_kind(path) == MoleculeFile::charge_table ? Claim::possible : Claim::none;
}

Learned read_learned(const Options& options) {
  Learned learned{.charges = false};
  const std::string text = lower(options.text("learn"));
  for (const std::string_view word : split(text, ',')) {
    if (word != "charges" && word != "positions")
      options.place("learn").fail("learn takes charges, positions or both, not {}", quote(word));
    (word == "charges" ? learned.charges : learned.positions) = true;
  }
  if (!options.given("move")) return learned;
  const Place& place = options.place("move");
  if (!learned.positions) place.fail("move needs positions in learn=");
  learned.movable = [place, expression = options.text("move")](const Atoms& atoms) {
    std::vector<std::uint32_t> chosen;
    try {
      chosen = select_atoms(expression, atoms);
    } catch (const Error& error) {
      place.fail("{}", error.what());
    }
    if (chosen.empty()) place.fail("this matches none of the {}", counted(atoms.size(), "atom"));
    return chosen;
  };
  return learned;
}

std::vector<std::uint8_t> read_elements(const Options& options) {
  std::string text = options.text("elements");
  std::ranges::replace(text, ',', ' ');
  std::vector<std::string_view> words;
  split_words(text, words);
  std::vector<std::uint8_t> elements;
  for (const std::string_view word : words) {
    const std::int64_t element = parse_integer(word).value_or(element_from_symbol(word));
    if (element < 1 || element > kElements)
      options.place("elements").fail("{} is not an element", quote(word));
    elements.push_back(element);
  }
  return elements;
}

std::string read_atoms_section(const Options& options, FitPlan& plan) {
  plan.learned = read_learned(options);
  plan.reference.molecules = options.files("file");
  plan.reference.sites_from_molecule = plan.learned.positions;
  plan.elements = read_elements(options);
  if (options.given("initial")) plan.initial = options.file("initial");
  return "learned " + options.text("learn");
}

std::string read_potential_files(const Options& options, FitPlan& plan, std::string_view key) {
  ReferenceFiles& reference = plan.reference;
  reference.potentials = options.files(key);
  if (reference.potentials.empty() && !reference.molecules.empty())
    fail("{}: the file holds no potential; add one to fit to", reference.molecules[0].string());
  if (reference.potentials.empty()) {
    fail<UsageError>("{}: a fit needs a potential; name its file on the command line, or set {}=",
                     options.place().text(), key);
  }
  return counted(reference.potentials.size(), "file");
}

std::string read_points_section(const Options& options, FitPlan& plan) {
  ReferenceFiles& reference = plan.reference;
  if (const std::size_t unit = options.choice("length_unit"); unit > 0)
    reference.length_unit = unit == 1 ? kBohr : 1;
  reference.shells = {read_list(options, "shells", 0.1, 10), options.real("density")};
  std::ranges::sort(reference.shells.scales);
  return read_potential_files(options, plan, "file");
}

std::string read_grid_section(const Options& options, FitPlan& plan) {
  plan.reference.shells = {{options.real("outside")}, 1, true};
  for (const Path& file : options.files("like")) {
    if (!is_map_file(file))
      fail("{}: not a map; points need [points] in place of [grid]", file.string());
  }
  return read_potential_files(options, plan, "like");
}

std::string read_coulomb_section(const Options& options, FitPlan& plan) {
  ReferenceFiles& reference = plan.reference;
  reference.unit = kPotentialUnits.at(options.choice("units"));
  reference.temperature = options.real("temperature");
  plan.law = read_law(options);
  plan.law.scale = kBohr / options.real("dielectric");
  plan.method = read_method(options);
  plan.tolerance = options.real("tolerance");
  return "potential";
}

std::string read_cost_section(const Options& options, FitPlan& plan) {
  plan.reference.accepts_any = options.choice("accept") == 1;
  return "squared error";
}

FitSection atoms_section() {
  return {
      {"atoms",
       "The atoms or sites to fit.",
       {},
       AtomsValue::kName,
       "",
       {
           {.key = "file",
            .type = Type::files,
            .help =
                "Geometries, names and starting charges, where the potential's file lacks them: "
                ".xyz .mol2 .pdb .pqr .ac and the like.",
            .claim = claim_atoms},
           {"learn", Type::text, "charges", "charges, positions, or charges,positions."},
           {"move", Type::text, "",
            "The atoms whose positions are learned, such as 'name EP'. All by default."},
           {"elements", Type::text, "", "Such as O,H,H, where no file names them."},
           {.key = "initial",
            .type = Type::file,
            .help = "Starting charges: resp's qin, or respgen's CHARGE lines, which freeze their "
                    "atoms.",
            .claim = claim_initial},
       }},
      read_atoms_section};
}

FitSection points_section() {
  return {
      {"points",
       "The reference potential, at points.",
       {AtomsValue::kName},
       TargetsValue::kName,
       "",
       {
           {.key = "file",
            .type = Type::files,
            .help = "Conformers: Gaussian's ESP files, espot, rows of V x y z, Psi4's grid "
                    "files, or maps.",
            .claim = claim_where<is_potential_file>},
           {.key = "length_unit",
            .type = Type::choice,
            .fallback = "auto",
            .help = "Of points whose file states none. auto is Bohr for rows that start with V, "
                    "and otherwise Å.",
            .choices = {"auto", "bohr", "angstrom"}},
           {"shells", Type::text, "1.4,1.6,1.8,2.0",
            "A map is sampled at these multiples of the atoms' radii."},
           {"density", Type::real, "1", "Points per Å² of each shell.", 0.01, 1000},
       }},
      read_points_section};
}

FitSection grid_section() {
  return {{"grid",
           "The reference potential, at every point of a map that is outside the atoms.",
           {AtomsValue::kName},
           TargetsValue::kName,
           "",
           {
               {.key = "like",
                .type = Type::files,
                .help = "A map for each conformer.",
                .claim = claim_where<is_map_file>},
               {"outside", Type::real, "1.4",
                "Points within this multiple of an atom's radius are left out.", 0, 10},
           }},
          read_grid_section};
}

FitSection coulomb_section() {
  OptionTable options = coulomb_options();
  std::erase_if(options, [](const Option& option) {
    return is_among(option.key,
                    "add add_units boundary exclude field scale smearing surface surface_range");
  });
  Option& units = *std::ranges::find(options, "units", &Option::key) = potential_units_option();
  units.help = "Of a reference whose file states none, and of the picture.";
  return {{"coulomb",
           "The potential of the fitted atoms.",
           {AtomsValue::kName, TargetsValue::kName},
           Field::kName,
           "",
           options},
          read_coulomb_section};
}

}  // namespace

std::vector<FitSection> fit_sections() {
  return {
      atoms_section(),
      points_section(),
      grid_section(),
      coulomb_section(),
      {{"cost",
        "The error against the reference.",
        {Field::kName},
        Field::kName,
        "",
        {{.key = "type",
          .type = Type::choice,
          .fallback = "sse",
          .help = "The sum of squared errors.",
          .choices = {"sse"}},
         {.key = "accept",
          .type = Type::choice,
          .fallback = "plausible",
          .help = "plausible refuses geometries, potentials and charges that no real molecule has. "
                  "any is for models that are not meant to be one.",
          .choices = {"plausible", "any"}}}},
       read_cost_section},
      restraint_section(),
  };
}

}  // namespace darkfield
