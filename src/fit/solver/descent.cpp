#include "fit/solver/descent.hpp"

#include <numeric>

#include "base/readable.hpp"
#include "fit/solver/least_squares.hpp"
#include "fit/solver/plausibility.hpp"

namespace darkfield {
namespace {

// Refuses a fixed atom that lies on no nucleus of the potential. Off-centre sites are exempt: those
// of no element, and all extra ones if every nucleus has its atom.
void check_fixed_atoms(const Conformer& conformer, const std::vector<std::uint32_t>& movable,
                       const Path& molecule) {
  const auto has_atom = [&](const Vec3& at) { return nucleus_at(at, conformer.sites).has_value(); };
  if (std::ranges::all_of(conformer.nuclei, has_atom)) return;
  for (std::size_t i = 0; i < conformer.sites.size(); ++i) {
    if (conformer.elements[i] == 0 || std::ranges::count(movable, i) > 0 ||
        nucleus_at(conformer.sites[i], conformer.nuclei)) {
      continue;
    }
    fail(
        "atom {} of {} does not move, but lies on no nucleus of {}; the files must be in the same "
        "frame",
        i + 1, molecule.string(), conformer.name);
  }
}

}  // namespace

Descent::Descent(FitSystem& system, Observer& observer)
    : system_(system),
      law_(system.plan().law),
      forward_(system.plan().method, system.plan().tolerance, observer),
      backward_(system.plan().method, system.plan().tolerance, observer) {
  const Learned& learned = system.plan().learned;
  system.read(observer, [&](Conformer& conformer, const Species& species, double weight) {
    reference_squares_ += weight * dot(conformer.values, conformer.values);
    weights_ += weight * static_cast<double>(conformer.values.size());
    samples_.push_back({std::move(conformer), species.first, weight});
  });
  if (reference_squares_ == 0)
    fail("{}: the potential is 0 everywhere", samples_[0].conformer.name);
  for (const std::optional<double>& charge : system.starting_charges())
    start_.push_back(charge.value_or(0));
  if (learned.charges) {
    learned_charges_ = start_.size();
    constrain(observer);
  } else if (dot(start_, start_) == 0) {
    fail(
        "learning positions alone needs a molecule file with charges; or set "
        "learn=charges,positions");
  }
  // The plausibility check needs a least-squares fit, which for many atoms would take longer than
  // the descent, and which says nothing of sites that will move.
  constexpr std::size_t kMostForFreeFit = 300;
  if (!learned.positions && start_.size() <= kMostForFreeFit) {
    NormalEquations equations(start_.size());
    for (const auto& [conformer, first, weight] : samples_)
      equations.add(law_, conformer.sites, first, conformer.points, conformer.values, weight);
    const FreeFit free_fit(system, equations);
    std::vector<double> allowed = free_fit.charges(), change(allowed.size(), 1);
    project(allowed, false);
    project(change, true);
    // Where the constraints fix the total, any charges that keep them have it.
    if (dot(change, change) < 1e-12) free_fit.check_totals(allowed);
  }
  if (!learned.positions) return;
  if (samples_.size() > 1)
    fail("positions can be learned for one conformer, but there are {}", samples_.size());
  movable_.resize(start_.size());
  std::iota(movable_.begin(), movable_.end(), 0);
  if (learned.movable) movable_ = learned.movable(system.atoms(system.species()[0]));
  check_fixed_atoms(samples_[0].conformer, movable_, system.molecule_file());
}

const FittedCharges& Descent::result(Scheduler& scheduler, std::span<const float> values) {
  constexpr double kMostError = 0.5;
  evaluate(scheduler, values, {});
  check_fitted(system_, fitted_.charges, fitted_.relative_error, reference_squares_ / weights_,
               kMostError,
               "raise max_batches or learning_rate, check the geometry, units= and the "
               "constraints");
  return fitted_;
}

void Descent::constrain(Observer& observer) {
  const std::vector<FitStage> stages = plan_stages(system_, system_.stated_total());
  if (stages.size() > 1) {
    fail(
        "gradient descent takes one stage, not {}; give restraint= one number, or set "
        "optimizer=least_squares",
        stages.size());
  }
  auto [constraints, restraint] =
      stages[0].problem(system_.species(), system_.starting_charges(), observer);
  restraint_ = std::move(restraint);
  fitted_.sums = stages[0].summed_groups();

  const std::vector<Constraint> rows = constraints.independent();
  require_memory(sizeof(double) * double(rows.size()) * double(start_.size()),
                 counted(rows.size(), "constraint"));
  // Gram-Schmidt on the rows of the constraints.
  for (const Constraint& row : rows) {
    Direction next{std::vector<double>(start_.size()), row.value};
    for (const auto& [charge, coefficient] : row.terms) next.unit[charge] = coefficient;
    for (const Direction& earlier : fixed_) {
      double overlap = 0;
      for (const auto& [charge, coefficient] : row.terms)
        overlap += coefficient * earlier.unit[charge];
      if (overlap == 0) continue;
      for (std::size_t i = 0; i < start_.size(); ++i) next.unit[i] -= overlap * earlier.unit[i];
      next.value -= overlap * earlier.value;
    }
    const double length = std::sqrt(dot(next.unit, next.unit));
    for (double& part : next.unit) part /= length;
    next.value /= length;
    fixed_.push_back(std::move(next));
  }
}

// Orthogonal projection onto the constraints, or with `is_change` onto their null space.
void Descent::project(std::vector<double>& vector, bool is_change) const {
  for (const auto& [unit, value] : fixed_) {
    const double excess = dot(unit, vector) - (is_change ? 0 : value);
    for (std::size_t i = 0; i < vector.size(); ++i) vector[i] -= excess * unit[i];
  }
}

void Descent::apply(std::span<const float> values) {
  // Past this a run has diverged, and a position would overflow the backends' fixed point.
  constexpr float kWildChange = 1e5;
  if (!std::ranges::all_of(values, [](float value) { return std::abs(value) < kWildChange; }))
    fail("the fit has diverged; lower learning_rate");
  fitted_.charges = start_;
  for (std::size_t i = 0; i < learned_charges_; ++i) fitted_.charges[i] += values[i];
  project(fitted_.charges, false);
  if (movable_.empty()) return;
  fitted_.positions = samples_[0].conformer.sites;
  for (std::size_t i = 0; i < 3 * movable_.size(); ++i)
    fitted_.positions[movable_[i / 3]][i % 3] += values[learned_charges_ + i];
}

double Descent::evaluate(Scheduler& scheduler, std::span<const float> values,
                         std::span<float> gradient) {
  apply(values);
  double squares = 0;
  std::vector<double> slopes(learned_charges_);
  for (const auto& [conformer, first, weight] : samples_) {
    const std::size_t count = conformer.sites.size();
    const auto charges = std::span(fitted_.charges).subspan(first, count);
    const std::vector<Vec3>& sites = movable_.empty() ? conformer.sites : fitted_.positions;
    const Atoms atoms{sites, {charges.begin(), charges.end()}, {}, {}};
    const Targets targets{std::nullopt, conformer.points};
    std::vector<float> potential(targets.count());
    forward_.compute(scheduler, {atoms, targets, law_}, {potential});
    std::vector<float> upstream(targets.count());
    for (std::size_t i = 0; i < potential.size(); ++i) {
      const double error = potential[i] - conformer.values[i];
      squares += weight * error * error;
      upstream[i] = static_cast<float>(2 * weight * error / reference_squares_);
    }
    if (gradient.empty()) continue;

    std::vector<float> by_charge(slopes.empty() ? 0 : count),
        by_position(movable_.empty() ? 0 : 3 * count);
    backward_.compute(scheduler, {atoms, targets, law_}, upstream, by_charge, by_position);
    for (std::size_t i = 0; i < by_charge.size(); ++i) slopes[first + i] += by_charge[i];
    for (std::size_t i = 0; i < 3 * movable_.size(); ++i)
      gradient[learned_charges_ + i] = by_position[3 * movable_[i / 3] + i % 3];
  }

  fitted_.loss = squares / reference_squares_;
  fitted_.relative_error = std::sqrt(fitted_.loss);
  for (std::size_t i = 0; i < learned_charges_; ++i) {
    const Restraint::Term term = restraint_(i, fitted_.charges[i]);
    fitted_.loss += 2 * term.value / reference_squares_;
    slopes[i] += 2 * term.slope / reference_squares_;
  }
  project(slopes, true);
  if (!gradient.empty()) std::ranges::copy(slopes, gradient.begin());
  return fitted_.loss;
}

}  // namespace darkfield
