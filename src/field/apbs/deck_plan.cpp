#include "field/apbs/deck_plan.hpp"

#include <map>

#include "base/disjoint_sets.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/written_path.hpp"
#include "field/solvation/energies.hpp"
#include "field/solvation/solute.hpp"
#include "io/molecules/join_coordinates.hpp"
#include "io/molecules/readers.hpp"
#include "molecule/residues.hpp"
#include "molecule/waters.hpp"

namespace darkfield::apbs {
namespace {

// APBS looks only in the working directory.
Path find_molecule(const NamedFile& file, const Path& deck) {
  const std::optional<Path> path = find_written_path(file.name, {{Path(), deck.parent_path()}});
  if (!path) file.place.fail("there is no file {}, here or beside the deck", quote(file.name));
  return *path;
}

Atoms read_molecule_of_deck(const Path& path, const Place& place, Observer& observer) {
  LineReader reader(path);
  Topology atoms = read_pqr(reader, observer);
  const std::size_t count = std::ranges::count_if(atoms.labels, is_water);
  if (count == 0) return atoms;
  complete_elements(atoms);  // which bonds are inferred from
  const std::vector<Indices> waters = water_molecules(Structure(atoms, {}));
  if (is_bulk_water(waters, atoms.positions)) {
    place.fail(
        "{}: {} of explicit water would be taken for solute, and the deck has its own solvent; "
        "pdb2pqr --drop-water leaves them out",
        path.string(), counted(waters.size(), "molecule"));
  }
  observer.warn(fmt::format(
      "{}: as in APBS, the solute includes {} of water; pdb2pqr --drop-water leaves it out",
      path.string(), counted(count, "atom")));
  return atoms;
}

Grid stated_grid(const Calculation& calculation, std::span<const Atoms> molecules) {
  const Box round = calculation.centred_on
                        ? bounding_box(molecules[*calculation.centred_on].positions)
                        : Box{calculation.centre, calculation.centre};
  return centred_grid(round, calculation.size, calculation.spacing);
}

// A later map of the same name replaces an earlier one, as it would in APBS.
void drop_replaced_maps(Deck& deck, Observer& observer) {
  std::map<std::string, long> lines;
  for (auto later = deck.calculations.rbegin(); later != deck.calculations.rend(); ++later) {
    std::erase_if(later->maps, [&](const NamedFile& map) {
      const auto [first, is_new] = lines.emplace(map.name, map.place.line);
      if (!is_new) {
        observer.warn(fmt::format("{}: line {} writes {} too, and replaces this map",
                                  map.place.text(), first->second, quote(map.name)));
      }
      return !is_new;
    });
  }
}

std::vector<SolveGroup> group_solves(const DeckPlan& plan) {
  const std::vector<Calculation>& all = plan.deck.calculations;
  DisjointSets sets(plan.molecules.size());
  for (const Print& print : plan.deck.prints) {
    for (const Print::Term& term : print.terms)
      sets.join(all[print.terms[0].calculation].molecule, all[term.calculation].molecule);
  }
  std::map<std::size_t, SolveGroup> groups;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!plan.needs_energy[i] && all[i].maps.empty()) continue;
    std::vector<Solve>& solves = groups[sets.first(all[i].molecule)].solves;
    auto same = std::ranges::find_if(solves, [&](const Solve& solve) {
      return solve.molecule == all[i].molecule && solve.medium == all[i].medium;
    });
    if (same == solves.end()) same = solves.insert(same, {all[i].molecule, all[i].medium});
    same->calculations.push_back(i);
    same->has_maps = same->has_maps || !all[i].maps.empty();
  }
  for (const Print& print : plan.deck.prints) {
    if (print.terms.size() > 1)
      groups[sets.first(all[print.terms[0].calculation].molecule)].is_subtracted = true;
  }
  std::vector<SolveGroup> list;
  list.reserve(groups.size());
  for (auto& [first, group] : groups) list.push_back(std::move(group));
  return list;
}

// Of the solver's box round these spheres, roughly.
double room_round(const Box& spheres) {
  constexpr double kWalls = 8;  // Å
  return (spheres.side(0) + kWalls) * (spheres.side(1) + kWalls) * (spheres.side(2) + kWalls);
}

// A part is solved in its complex's box, so that the errors of the walls cancel. A small ligand's
// are too slight to pay for that. Molecules that lie apart also keep boxes of their own.
void cover_complexes(SolveGroup& group, std::span<const Atoms> molecules) {
  constexpr double kLigand = 0.125;  // of the complex's room
  std::map<std::size_t, Box> centres, spheres;
  for (const Solve& solve : group.solves) {
    centres[solve.molecule] = bounding_box(molecules[solve.molecule].positions);
    spheres[solve.molecule] = box_of_spheres(molecules[solve.molecule]);
  }
  for (Solve& solve : group.solves) {
    const Box& own = centres[solve.molecule];
    for (const auto& [molecule, box] : spheres) {
      const bool is_ligand = room_round(spheres[solve.molecule]) < kLigand * room_round(box);
      if (!is_ligand && box.contains(own.low) && box.contains(own.high)) solve.covers.include(box);
    }
  }
}

double finest_spacing(const Calculation& calculation) {
  double finest = Box::kInfinity;
  for (int a = 0; a < 3; ++a)
    finest = std::min(finest, calculation.spacing[a] / double(calculation.processors[a]));
  return finest;
}

// APBS is fine only where it focuses, and our box holds the whole molecule. So the deck's finest
// spacing holds while the nodes are few enough; past that it gives way, as far as the usual one.
double affordable_spacing(double stated, const SolveGroup& group) {
  constexpr double kMostNodes = 16e6;
  constexpr double kFinest = 0.1, kUsual = PbLattice().spacing, kCoarsest = 1;  // Å
  double room = 0;
  for (const Solve& solve : group.solves) room = std::max(room, room_round(solve.covers));
  return std::clamp(std::cbrt(room / kMostNodes), std::clamp(stated, kFinest, kUsual),
                    std::clamp(stated, kUsual, kCoarsest));
}

PbLattice choose_lattice(const DeckPlan& plan, const SolveGroup& group,
                         std::optional<double> spacing) {
  double stated = Box::kInfinity;
  PbLattice lattice{.may_refine = !spacing};
  for (const Solve& solve : group.solves) {
    for (const std::size_t i : solve.calculations) {
      const double own = finest_spacing(plan.deck.calculations[i]);
      if (own < stated) lattice.node = plan.grids[i].origin;
      stated = std::min(stated, own);
    }
  }
  lattice.spacing = spacing.value_or(affordable_spacing(stated, group));
  return lattice;
}

// APBS's energies hold each charge's energy with itself, which depends on pdie and the grid.
bool self_energies_cancel(const DeckPlan& plan, const Print& print) {
  constexpr double kPerAngstrom = 1000, kNoCharge = 1e-3;
  using Setting = std::tuple<double, Vec3, Vec3>;
  std::map<Setting, std::map<std::size_t, int>> signs;  // of each molecule
  for (const auto& [sign, i] : print.terms) {
    const Calculation& calculation = plan.deck.calculations[i];
    const Grid& grid = plan.grids[i];
    signs[{calculation.medium.solute_dielectric, grid.origin, grid.spacing}]
         [calculation.molecule] += sign;
  }
  for (const auto& [setting, of_molecules] : signs) {
    std::map<Vec3, double> left;
    for (const auto& [molecule, sign] : of_molecules) {
      if (sign == 0) continue;
      if (of_molecules.size() == 1) return false;
      const Atoms& atoms = plan.molecules[molecule];
      for (std::size_t i = 0; i < atoms.size(); ++i) {
        Vec3 site = atoms.positions[i];
        for (double& x : site) x = std::round(x * kPerAngstrom);
        left[site] += sign * atoms.charges[i];
      }
    }
    if (std::ranges::any_of(left, [](const auto& at) { return std::abs(at.second) > kNoCharge; }))
      return false;
  }
  return true;
}

}  // namespace

DeckPlan::DeckPlan(const Path& path, std::optional<double> spacing, Observer& observer) {
  LineReader reader(path);
  deck = read_deck(reader, observer);
  drop_replaced_maps(deck, observer);
  for (const NamedFile& file : deck.molecules) {
    files.push_back(find_molecule(file, path));
    molecules.push_back(read_molecule_of_deck(files.back(), file.place, observer));
  }
  for (const Calculation& calculation : deck.calculations) {
    grids.push_back(stated_grid(calculation, molecules));
    needs_energy.push_back(calculation.energies != Energies::none);
  }
  for (const Print& print : deck.prints) {
    for (const Print::Term& term : print.terms) needs_energy[term.calculation] = true;
    if (self_energies_cancel(*this, print)) continue;
    observer.warn(print.place.text() +
                  ": this value is not APBS's, which here includes its grid's self-energy; it is "
                  "the solvation energy plus the Coulomb energy in pdie");
  }
  groups = group_solves(*this);
  if (groups.empty()) {
    deck.calculations[0].place.fail(
        "the deck asks for no result; add write pot dx NAME, or calcenergy total");
  }
  for (SolveGroup& group : groups) {
    cover_complexes(group, molecules);
    group.lattice = choose_lattice(*this, group, spacing);
  }
}

PbProblem DeckPlan::problem(const SolveGroup& group, const Solve& solve) const {
  PbProblem made{molecules[solve.molecule], solve.medium, group.lattice};
  made.lattice.covers = solve.covers;
  if (group.is_subtracted) made.tolerance = kDifferenceTolerance;
  return made;
}

}  // namespace darkfield::apbs
