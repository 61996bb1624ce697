#include "fit/stages.hpp"

#include <map>
#include <numeric>
#include <set>

#include "fit/system.hpp"

namespace darkfield {
namespace {

using Atom = RespControl::Atom;

std::vector<std::uint8_t> elements_of(const RespControl::Molecule& molecule) {
  std::vector<std::uint8_t> elements(molecule.centres.size());
  std::ranges::transform(molecule.centres, elements.begin(), &RespControl::Centre::element);
  return elements;
}

// The root of `atom`'s chain of ivary equivalences; for a cycle, some atom on it.
Atom leader(const RespControl& control, Atom atom) {
  std::vector<Atom> seen;
  while (const std::optional<Atom>& next = control.centre(atom).follows) {
    if (std::ranges::count(seen, atom) > 0) break;
    seen.push_back(std::exchange(atom, *next));
  }
  return atom;
}

// Whether every atom of one molecule is tied to its counterpart in the other, or both are frozen.
bool ties_whole(const RespControl& control, std::size_t first, std::size_t second) {
  if (elements_of(control.molecules[first]) != elements_of(control.molecules[second])) return false;
  for (std::size_t i = 0; i < control.molecules[first].centres.size(); ++i) {
    const Atom a = leader(control, {first, i}), b = leader(control, {second, i});
    if (a != b && !(control.centre(a).frozen && control.centre(b).frozen)) return false;
  }
  return true;
}

FitStage control_stage(const RespControl& control, const ControlLayout& layout) {
  FitStage stage;
  stage.strength = control.strength;
  stage.harmonic = control.restraint == RespControl::Restraint::harmonic;
  stage.hydrogens_free = control.hydrogens_free;
  stage.starts_from_zero = control.start == RespControl::Start::zero;
  const bool fits = control.restraint != RespControl::Restraint::no_fit;
  const auto at = [&](long line) { return Place{control.file, line}.text(); };

  std::map<std::size_t, std::set<std::size_t>> followers;
  for (std::size_t m = 0; m < control.molecules.size(); ++m) {
    const RespControl::Molecule& molecule = control.molecules[m];
    if (fits && molecule.total_charge) {
      stage.required.push_back(sum_of(
          layout.species[layout.species_of[m]].charges(), *molecule.total_charge,
          fmt::format("the total charge {:g} at {}", *molecule.total_charge, at(molecule.line))));
    }
    for (std::size_t i = 0; i < molecule.centres.size(); ++i) {
      const Atom first = leader(control, {m, i});
      const std::size_t charge = layout.charge_of({m, i});
      const std::string place = at(molecule.centres[i].line);
      if (!followers[layout.charge_of(first)].insert(charge).second) continue;  // another conformer
      // In resp, an atom that follows a frozen one is frozen at its own charge.
      if (!fits || control.centre(first).frozen) {
        stage.held.push_back({charge, fmt::format("the frozen atom {} at {}", i + 1, place)});
      } else {
        add_equal({layout.charge_of(first), charge},
                  fmt::format("the equal atoms {},{} at {}", first.index + 1, i + 1, place),
                  stage.required);
      }
    }
  }
  for (const RespControl::Sum& sum : control.sums) {
    AtomGroup charges;
    for (const Atom& atom : sum.atoms) charges.push_back(layout.charge_of(atom));
    const std::string name = fmt::format("the sum {:g} at {}", sum.charge, at(sum.line));
    if (fits) stage.required.push_back(sum_of(charges, sum.charge, name));
  }
  if (control.start != RespControl::Start::averaged) return stage;
  for (const auto& [first, group] : followers)
    stage.averaged.emplace_back(group.begin(), group.end());
  return stage;
}

void tie(const AtomGroup& atoms, FitStage& stage) {
  add_equal(atoms, "the equivalent atoms " + atom_numbers(atoms), stage.preferred);
}

// The terminal atoms among `atoms`, such as a methyl's hydrogens, grouped by the atom they bond to.
std::map<std::size_t, AtomGroup> siblings(const BondGraph& graph, const AtomGroup& atoms) {
  std::map<std::size_t, AtomGroup> by_parent;
  for (const std::size_t atom : atoms) {
    if (graph.neighbours[atom].size() == 1) by_parent[graph.neighbours[atom][0]].push_back(atom);
  }
  return by_parent;
}

// A single stage ties all equivalent atoms. In two-stage RESP, the first leaves methyl and
// methylene groups untied, and the second refits those alone.
std::vector<FitStage> standard_stages(const RestraintPlan& plan, const FitSystem& system) {
  const Species& species = system.species()[0];
  if (system.species().size() > 1)
    fail("a fit of several molecules needs control files throughout");
  FitStage first;
  first.strength = plan.strengths[0];
  first.width = plan.width;
  first.hydrogens_free = plan.hydrogens_free;
  const bool two = plan.strengths.size() > 1;
  if (!two && !plan.symmetry && (first.strength == 0 || !plan.hydrogens_free)) return {first};
  if (std::ranges::max(species.elements) == 0) {
    fail(
        "{}: the file names no elements; add the molecule (.xyz, .mol2, .pdb, .ac) or resp's "
        "control files, or set elements=",
        system.name());
  }
  FitStage second = first;
  second.strength = plan.strengths.back();

  const BondGraph graph = find_bonds(species.elements, species.positions);
  std::vector<bool> refitted(species.size());
  for (const AtomGroup& group : two ? methyls_and_methylenes(graph) : std::vector<AtomGroup>()) {
    for (const std::size_t atom : group) refitted[atom] = true;
    if (!plan.symmetry) tie({group.begin() + 1, group.end()}, second);
  }
  // On a conflict the later tie is dropped, so ties among siblings precede those between groups.
  const auto equivalent = plan.symmetry ? equivalent_atoms(graph) : std::vector<AtomGroup>();
  for (const AtomGroup& group : equivalent) {
    for (const auto& [parent, atoms] : siblings(graph, group))
      tie(atoms, refitted[group[0]] ? second : first);
  }
  for (const AtomGroup& group : equivalent) tie(group, refitted[group[0]] ? second : first);
  for (std::size_t atom = 0; atom < species.size(); ++atom) {
    if (!refitted[atom]) second.held.push_back({atom, "the first stage's charges"});
  }
  if (second.held.size() == species.size()) return {first};
  return {first, second};
}

std::vector<FitStage> stages_of_files(const RestraintPlan& plan, const ControlLayout& layout) {
  std::vector<FitStage> stages;
  for (const RespControl& control : plan.controls) {
    FitStage& stage = stages.emplace_back(control_stage(control, layout));
    stage.width = plan.width;
    if (!plan.strengths.empty())
      stage.strength = plan.strengths[std::min(stages.size(), plan.strengths.size()) - 1];
  }
  return stages;
}

void add_own_constraints(const RestraintPlan& plan, const FitSystem& system, FitStage& stage) {
  for (const auto* groups : {&plan.equal, &plan.sums, &plan.frozen}) {
    for (const RestraintPlan::Group& group : *groups) {
      if (const std::size_t last = std::ranges::max(group.atoms); last >= system.charges())
        group.place.fail("there is no atom {} among the {}", last + 1, system.charges());
    }
  }
  for (const Species& species : system.species()) {
    if (plan.total != RestraintPlan::Total::given) break;
    stage.required.push_back(sum_of(species.charges(), plan.total_charge,
                                    fmt::format("charge={:g}", plan.total_charge)));
  }
  for (const auto& group : plan.equal) add_equal(group.atoms, group.name, stage.required);
  for (const auto& group : plan.sums)
    stage.required.push_back(sum_of(group.atoms, group.charge.value_or(0), group.name));
  for (const auto& group : plan.frozen) {
    for (const std::size_t atom : group.atoms) {
      if (group.charge) {
        stage.required.push_back(sum_of({atom}, *group.charge, group.name));
      } else {
        stage.held.push_back({atom, fmt::format("atom {} of {}", atom + 1, group.name)});
      }
    }
  }
}

}  // namespace

AtomGroup Species::charges() const {
  AtomGroup all(size());
  std::iota(all.begin(), all.end(), first);
  return all;
}

std::vector<AtomGroup> FitStage::summed_groups() const {
  std::vector<AtomGroup> groups;
  for (const Constraint& constraint : required) {
    AtomGroup group;
    for (const auto& [atom, coefficient] : constraint.terms) {
      if (coefficient == 1) group.push_back(atom);
    }
    if (group.size() > 1 && group.size() == constraint.terms.size()) groups.push_back(group);
  }
  return groups;
}

FitStage::Problem FitStage::problem(std::span<const Species> molecules, StartingCharges start,
                                    Observer& observer) const {
  if (starts_from_zero) std::ranges::fill(start, 0.0);
  for (const AtomGroup& group : averaged) {
    double sum = 0;
    for (const std::size_t i : group) sum += start[i].value_or(0);
    for (const std::size_t i : group) start[i] = sum / static_cast<double>(group.size());
  }

  Problem made{ConstraintSet(start.size()), {{}, width}};
  for (const Constraint& constraint : required) made.constraints.add(constraint);
  for (const auto& [charge, name] : held) {
    // Charges from a file have few decimals, so their sums are a little off.
    constexpr double kRoundingOfFiles = 2e-5;
    if (const std::optional<double>& value = start[charge]) {
      made.constraints.add({{{charge, 1}}, *value, name, kRoundingOfFiles});
    } else if (!made.constraints.fixed_value(charge)) {
      fail("{} has no charge to keep; give it as frozen={}:CHARGE, or in a file with initial=",
           name, charge + 1);
    }
  }
  std::set<std::string> warned;
  for (const Constraint& constraint : preferred) {
    // Without a name, so that no tie is given as the reason for dropping another.
    const auto others = made.constraints.try_add({constraint.terms, constraint.value, ""});
    if (!others || !warned.insert(constraint.name).second) continue;
    observer.warn(fmt::format("{} are left unequal, to keep {}", constraint.name, *others));
  }

  for (const Species& species : molecules) {
    for (const std::uint8_t element : species.elements) {
      const bool free = hydrogens_free && element == kHydrogen;
      made.restraint.strengths.push_back(free ? 0 : strength * double(species.conformers));
    }
  }
  for (std::size_t i = 0; harmonic && i < start.size(); ++i)
    made.restraint.targets.push_back(start[i].value_or(0));
  return made;
}

ControlLayout::ControlLayout(std::span<const RespControl* const> controls) {
  const RespControl& first = *controls[0];
  for (const RespControl* control : controls) {
    const auto same = [](const RespControl::Molecule& a, const RespControl::Molecule& b) {
      return elements_of(a) == elements_of(b) && a.weight == b.weight;
    };
    if (!std::ranges::equal(first.molecules, control->molecules, same))
      fail("{} and {} must list the same molecules, atoms and weights", first.file, control->file);
  }
  std::vector<std::size_t> examples;
  std::size_t charges = 0;
  for (std::size_t molecule = 0; molecule < first.molecules.size(); ++molecule) {
    const auto found = std::ranges::find_if(examples, [&](std::size_t example) {
      return std::ranges::all_of(controls, [&](const RespControl* control) {
        return ties_whole(*control, example, molecule);
      });
    });
    species_of.push_back(found - examples.begin());
    if (found != examples.end()) continue;
    examples.push_back(molecule);
    species.push_back({charges, elements_of(first.molecules[molecule])});
    charges += species.back().size();
  }
}

std::vector<FitStage> plan_stages(const FitSystem& system, const std::optional<Constraint>& total) {
  std::vector<FitStage> all;
  for (const RestraintPlan& plan : system.plan().restraints) {
    const bool standard = plan.controls.empty();
    for (FitStage& stage : standard ? standard_stages(plan, system)
                                    : stages_of_files(plan, system.layout().value())) {
      if (standard && total && plan.total == RestraintPlan::Total::automatic)
        stage.required.push_back(*total);
      for (const std::size_t atom : standard ? system.preset_atoms() : AtomGroup()) {
        stage.held.push_back({atom, fmt::format("the CHARGE of atom {} in {}", atom + 1,
                                                system.plan().initial.string())});
      }
      add_own_constraints(plan, system, stage);
      all.push_back(std::move(stage));
    }
  }
  if (all.empty()) all.emplace_back();
  return all;
}

}  // namespace darkfield
