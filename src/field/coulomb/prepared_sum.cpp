#include "field/coulomb/prepared_sum.hpp"

#include "base/memory.hpp"
#include "field/coulomb/exact_sum.hpp"

namespace darkfield {

void PreparedSum::reset(const PotentialProblem& given, bool with_field) {
  const std::optional<Grid>& grid = given.targets.grid;
  const bool is_listed = grid && !grid->is_axis_aligned() && given.boundary == Boundary::open;
  if (is_listed) {
    if (grid_points_.size() < grid->count())
      require_memory(static_cast<double>(sizeof(Vec3) * grid->count()),
                     "the points of a skewed grid");
    grid_points_.resize(grid->count());
    for (std::size_t i = 0; i < grid_points_.size(); ++i) grid_points_[i] = grid->point(i);
    listed_.points = grid_points_;
  }
  problem_.emplace(PotentialProblem{given.atoms, is_listed ? listed_ : given.targets, given.law,
                                    given.boundary, given.cell, given.exclusions});
  with_field_ = with_field;
  const Cell& cell = corrections_.emplace(*problem_).cell();
  if (in_cell()) binned_.load(cell, given.atoms, given.law.scale);
}

double PreparedSum::ewald_cost(std::size_t targets, double accuracy) const {
  return ExactEwald::plan(binned_, problem().law, {targets, with_field_, accuracy}).cost;
}

void PreparedSum::begin_exact(std::size_t targets, double accuracy, const Observer& observer) {
  if (in_cell()) ewald_.load(binned_, problem().law, {targets, with_field_, accuracy}, observer);
}

std::vector<ExactValue> PreparedSum::exact(std::span<const std::size_t> targets,
                                           const Observer& observer, Matrix3* virial) const {
  const PotentialProblem& whole = problem();
  std::vector<Vec3> points;
  std::vector<double> charges;
  for (const std::size_t target : targets) {
    points.push_back(whole.targets.point(target));
    if (virial == nullptr) continue;
    charges.push_back(whole.atoms.charges[target]);
    if (target == 0) ewald_.add_wave_virial(*virial);
  }
  std::vector<ExactValue> values =
      in_cell() ? ewald_.at(points, charges, virial)
                : exact_sum(whole.atoms, whole.law, points, observer, with_field_);
  for (std::size_t i = 0; i < targets.size() && !corrections().empty(); ++i)
    corrections().add(targets[i], values[i], virial);
  return values;
}

}  // namespace darkfield
