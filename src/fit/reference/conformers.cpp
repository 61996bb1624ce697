#include "fit/reference/conformers.hpp"

#include <cmath>

#include "base/elements.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "fit/bonds.hpp"
#include "fit/reference/unit_checks.hpp"
#include "io/maps/map_files.hpp"

namespace darkfield {
namespace {

using Geometry = ReferenceSources::Geometry;
using Source = ReferenceSources::Source;

// The nuclei without any off-centre sites, which may lie nearer to the points than atoms do.
std::vector<Vec3> real_atoms(const Conformer& conformer) {
  if (!conformer.nuclei.empty()) return conformer.nuclei;
  std::vector<Vec3> atoms;
  for (std::size_t i = 0; i < conformer.sites.size(); ++i) {
    if (conformer.elements[i] != 0) atoms.push_back(conformer.sites[i]);
  }
  return atoms.empty() ? conformer.sites : atoms;
}

EspBlock read_table(const Source& source, const ReferenceFiles& files) {
  LineReader reader(source.file);
  EspBlock block = read_esp_table(reader);
  if (source.kind == EspFile::values) {
    LineReader points_reader(source.points);
    std::vector<double> values = std::move(block.values);
    std::string units = std::move(block.units);
    block = read_esp_table(points_reader);
    if (!units.empty()) block.units = std::move(units);
    if (block.points.size() != values.size()) {
      fail("{} has {}, but {} has {}", source.points.string(),
           counted(block.points.size(), "point"), source.file.string(),
           counted(values.size(), "value"));
    }
    block.values = std::move(values);
  }
  if (files.length_unit && !block.length_stated) {
    block.length_unit = *files.length_unit;
    block.length_stated = true;
  }
  return block;
}

EspBlock read_sampled_map(const Source& source, const ReferenceFiles& files) {
  const std::string name = source.file.string();
  StoredMap map = read_map(source.file);
  if (!map.other_quantity.empty())
    fail("{}: the file holds {}; a fit needs the electrostatic potential", name,
         map.other_quantity);
  if (!map.grid.is_axis_aligned())
    fail("{}: the grid is skewed or rotated; a fit needs one along x, y and z", name);
  if (map.nuclei.empty() && source.geometry == nullptr)
    fail("{}: the file has no atoms; add the geometry, as an .xyz file", name);
  const bool own = !map.nuclei.empty();
  const Geometry* geometry = source.nuclei != nullptr ? source.nuclei : source.geometry;
  const ShellSample sample = sample_shells(map.grid, own ? map.elements : geometry->elements,
                                           own ? map.nuclei : geometry->positions, files.shells);
  if (sample.points.empty())
    fail("{}: no point of the map lies in the shells round the atoms", name);
  if (constexpr double kMostMissing = 1.0 / 3; sample.missing > kMostMissing) {
    fail(
        "{}: the map lacks {:.0f}% of the shells round the atoms; use a larger map, or smaller "
        "shells=",
        name, 100 * sample.missing);
  }
  EspBlock block;
  for (const std::size_t i : sample.points) {
    block.points.push_back(map.grid.point(i));
    block.values.push_back(map.values[i]);
    if (!std::isfinite(map.values[i])) fail("{}: a value outside the atoms is not finite", name);
  }
  block.nuclei = std::move(map.nuclei);
  block.elements = std::move(map.elements);
  block.units = map.units.empty() ? map.usual_units : map.units;
  block.temperature = map.temperature;
  return block;
}

void check_element(const Geometry& geometry, std::size_t atom, std::uint8_t element,
                   const std::string& potential) {
  const std::uint8_t named = geometry.elements[atom];
  if (element == 0 || named == 0 || element == named) return;
  // An element that was guessed from a name may be Ca for CA, or C for CL1.
  const std::string name = upper(geometry.names[atom].view());
  if (name.starts_with(upper(element_symbol(element))) &&
      name.starts_with(upper(element_symbol(named))))
    return;
  fail("atom {} is {} in {}, but {} in {}; the atoms must be in the same order", atom + 1,
       element_symbol(element), potential, element_symbol(named), geometry.file.string());
}

// The molecule file may be of another conformation, so only elements and bonds are compared.
void check_order(const Geometry& geometry, Conformer& conformer) {
  std::vector<std::uint8_t>& elements = conformer.elements;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    check_element(geometry, i, elements[i], conformer.name);
    if (elements[i] == 0) elements[i] = geometry.elements[i];
  }
  // Lengths in the wrong unit tell nothing of the bonds.
  if (!doubt_about_atoms(elements, geometry.positions, false).empty() ||
      !doubt_about_atoms(elements, conformer.sites, true).empty()) {
    return;
  }
  const auto bond = broken_bond(elements, geometry.positions, conformer.sites);
  if (!bond) return;
  const std::string file = geometry.file.string();
  fail("atom {} is bonded to atom {} in {}, but not in {}; the atoms must be in the same order",
       bond->atom + 1, bond->other + 1, bond->in_first ? file : conformer.name,
       bond->in_first ? conformer.name : file);
}

// A molecule file names the atoms of a potential that has its own. It may also add sites to them.
void place_sites(const Geometry& geometry, const ReferenceFiles& files, Conformer& conformer) {
  const std::size_t own = conformer.sites.size(), given = geometry.positions.size();
  conformer.elements.resize(own);
  if (own == given && !files.sites_from_molecule) return check_order(geometry, conformer);
  std::vector<std::uint8_t> elements = geometry.elements;
  std::size_t matched = 0;
  for (std::size_t i = 0; i < given && own > 0; ++i) {
    if (const auto nucleus = nucleus_at(geometry.positions[i], conformer.sites)) {
      const std::uint8_t element = conformer.elements[*nucleus];
      check_element(geometry, i, element, conformer.name);
      if (element != 0 && elements[i] != 0) elements[i] = element;
      ++matched;
    } else if (!files.sites_from_molecule) {
      elements[i] = 0;
    }
  }
  if (matched != own && !files.sites_from_molecule) {
    fail("{} has {}, but {} has {}{}", conformer.name, counted(own, "atom"), geometry.file.string(),
         given, given > own ? "; extra sites need the atoms to be in the same places" : "");
  }
  conformer.sites = geometry.positions;
  conformer.elements = std::move(elements);
}

Conformer complete(const Source& source, const ReferenceFiles& files, EspBlock block) {
  Conformer conformer{source.file.string(), std::move(block.nuclei), std::move(block.elements),
                      block.total_charge,   std::move(block.points), std::move(block.values)};
  for (Vec3& point : conformer.points) {
    for (double& coordinate : point) coordinate *= block.length_unit;
  }
  const auto stated = std::ranges::find(kPotentialUnits, block.units, &PotentialUnit::name);
  if (stated == kPotentialUnits.end() && !block.units.empty())
    fail("{}: the potential is in {}; convert it to Hartree/e or V, and state that", conformer.name,
         block.units);
  const PotentialUnit& unit = stated != kPotentialUnits.end() ? *stated : files.unit;
  const double to_hartree =
      kBohr / coulomb_constant(unit, block.temperature > 0 ? block.temperature : files.temperature);
  for (double& value : conformer.values) value *= to_hartree;

  if (source.kind == EspFile::espot)
    files.refuse(conformer.name, doubt_about_atoms(conformer.elements, conformer.sites, true));
  if (source.nuclei != nullptr) {
    conformer.sites = source.nuclei->positions;
    conformer.elements = source.nuclei->elements;
  }
  conformer.nuclei = conformer.sites;
  if (source.geometry != nullptr) place_sites(*source.geometry, files, conformer);
  conformer.elements.resize(conformer.sites.size());
  if (source.kind == EspFile::none) return conformer;  // a map's points were chosen by the atoms
  const std::string file = (source.points.empty() ? source.file : source.points).string();
  files.refuse(file, doubt_about_points(real_atoms(conformer), conformer.points,
                                        block.length_unit == kBohr, block.length_stated));
  if (!source.has_atoms() && !files.sites_from_molecule) {
    const Path& geometry = (source.nuclei != nullptr ? source.nuclei : source.geometry)->file;
    files.refuse(fmt::format("{} does not go with {}", file, geometry.string()),
                 doubt_about_geometry(conformer.elements, conformer.sites, conformer.points));
  }
  return conformer;
}

}  // namespace

std::optional<std::size_t> nucleus_at(const Vec3& site, std::span<const Vec3> nuclei) {
  constexpr double kSamePlace = 0.01;  // Å
  for (std::size_t i = 0; i < nuclei.size(); ++i) {
    if (distance_squared(nuclei[i], site) < kSamePlace * kSamePlace) return i;
  }
  return std::nullopt;
}

void read_conformers(const ReferenceSources& reference, Observer& observer,
                     const std::function<void(Conformer&)>& take) {
  const ReferenceFiles& files = reference.files();
  const std::vector<Source>& sources = reference.sources();
  for (const Source& source : sources) {
    std::size_t count = 0;
    const auto pass_on = [&](EspBlock block) {
      observer.check_cancelled();
      Conformer conformer = complete(source, files, std::move(block));
      if (++count > 1) conformer.name += fmt::format(" (geometry {})", count);
      take(conformer);
    };
    if (source.kind == EspFile::gaussian || source.kind == EspFile::espot) {
      const auto read = source.kind == EspFile::gaussian ? read_gaussian_esp : read_espot;
      LineReader reader(source.file);
      for (EspBlock block; read(reader, block);) pass_on(std::exchange(block, {}));
    } else {
      pass_on(source.kind == EspFile::none ? read_sampled_map(source, files)
                                           : read_table(source, files));
    }
    observer.progress("reading", double(&source - sources.data() + 1) / double(sources.size()));
  }
}

}  // namespace darkfield
