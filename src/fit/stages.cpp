#include "fit/stages.hpp"

namespace darkfield {
namespace {

void tie(const AtomGroup& atoms, FitStage& stage) {
  add_equal(atoms, "the equivalent atoms " + atom_numbers(atoms), stage.preferred);
}

// Those of `atoms` that hang on one atom, such as a methyl's hydrogens.
std::map<std::size_t, AtomGroup> siblings(const BondGraph& graph, const AtomGroup& atoms) {
  std::map<std::size_t, AtomGroup> by_parent;
  for (const std::size_t atom : atoms) {
    if (graph.neighbours[atom].size() == 1) by_parent[graph.neighbours[atom][0]].push_back(atom);
  }
  return by_parent;
}

// One stage ties all equivalent atoms. Of two, the first leaves methyl and methylene groups untied,
// and the second refits those alone.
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
        system.plan().reference.potentials[0].string());
  }
  FitStage second = first;
  second.strength = plan.strengths.back();

  const BondGraph graph = find_bonds(species.elements, species.positions);
  std::vector<bool> refitted(species.size());
  for (const AtomGroup& group : two ? methyls_and_methylenes(graph) : std::vector<AtomGroup>()) {
    for (const std::size_t atom : group) refitted[atom] = true;
    if (!plan.symmetry) tie({group.begin() + 1, group.end()}, second);
  }
  // Later ties give way first, so those between groups come after all those inside one.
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
