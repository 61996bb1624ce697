#include "field/maps/map_molecule.hpp"

#include <utility>

#include "base/elements.hpp"
#include "base/labels.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/molecules/molecule_files.hpp"
#include "molecule/arranger.hpp"
#include "molecule/boundary.hpp"
#include "molecule/partial_frames.hpp"

namespace darkfield {
namespace {

// A cube's own atoms, unless they are a mere placeholder or fill a cell.
Topology atoms_of_cube(const StoredMap& map) {
  Topology atoms;
  if (!map.period.edges.empty() || map.elements == std::vector<std::uint8_t>{0}) return atoms;
  atoms.positions = map.nuclei;
  for (const std::uint8_t element : map.elements) {
    atoms.radii.push_back(vdw_radius(element));
    atoms.labels.emplace_back().atomic_number = element;
  }
  return atoms;
}

// One file needs no charges. Several combine as in [atoms].
Topology atoms_of_files(const Options& options, Observer& observer) {
  const std::vector<Path> files = options.files("atoms");
  const ReplacedCells replaced(options.given("cell"));
  if (files.size() == 1) return read_structure(files[0], observer);
  MoleculeChoice choice{.replaces_cell = options.given("cell")};
  choice.subsets = [&](const Atoms& atoms, std::span<const Bond> bonds) {
    return likely_subsets(options, atoms, bonds);
  };
  Molecule molecule = open_molecule(files, observer, choice);
  Frame first;
  molecule.trajectory->read(0, first);
  Topology atoms{std::move(molecule.atoms), std::move(molecule.bonds)};
  atoms.are_bonds_inferred = molecule.are_bonds_inferred;
  atoms.stated = {first.cell, first.cell_kind, first.corner};
  return atoms;
}

// The molecule's own, which a mean map's only resembles.
Periodicity lattice_of(const Options& options, const Topology& atoms, const MapPeriod& period) {
  const FirstCell own = first_cell(options, {atoms.positions, atoms.stated.cell, atoms.stated.kind},
                                   atoms.labels, {});
  if (own.cell && own.images != Boundary::open) return {*own.cell, own.images};
  return period.edges.empty() ? Periodicity() : Periodicity(period.cell(), period.boundary());
}

}  // namespace

MapMolecule map_molecule(const Options& options, const StoredMap& map, Observer& observer) {
  Topology all = options.given("atoms") ? atoms_of_files(options, observer) : atoms_of_cube(map);
  if (all.positions.empty()) {
    for (const char* key : {"select", "cell"}) {
      if (options.given(key)) options.place(key).fail("{} needs a molecule; name its file", key);
    }
    return {};
  }
  all.charges.resize(all.positions.size());
  const Structure structure(all, all.bonds, lattice_of(options, all, map.period),
                            all.are_bonds_inferred);
  Indices chosen = indices_below(all.size());
  if (options.given("select")) {
    const Place& place = options.place("select");
    chosen = indices_of(parse_selection(options.text("select"), place, structure).atoms());
    if (chosen.empty()) place.fail("this matches none of the {}", counted(all.size(), "atom"));
  }
  Atoms whole = all;
  const Indices solute = gather_solute(structure, chosen, whole.positions, structure.lattice());
  if (!map.period.edges.empty()) return {subset(all, chosen), subset(whole, solute)};
  // Water alone is a molecule, unless it fills a cell.
  return {subset(whole, chosen), subset(whole, solute.empty() ? chosen : solute)};
}

}  // namespace darkfield
