#include "compute/potential.hpp"

#include <cfloat>

#include "compute/exact_sum.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kSamples = 128;
// The sampled error must be under this share of the tolerance, since the sample has its own spread.
constexpr double kMargin = 0.7;

}  // namespace

class Potential::SumWorker final : public Worker {
 public:
  SumWorker(Potential& task, Backend& backend) : task_(task), backend_(backend), sum_(backend) {}

  std::size_t piece(Range remaining) override {
    if (task_.float64_) {
      constexpr std::size_t kEvaluations = std::size_t{1} << 30;
      const std::size_t points = kEvaluations / task_.problem_->atoms.size();
      return std::min(remaining.count, std::clamp<std::size_t>(points, 64, 1 << 18));
    }
    if (round_ != task_.round_) load();
    return sum_.piece(remaining);
  }

  void run(Range piece, const Tick& tick) override {
    const std::span<float> out = task_.values_.subspan(piece.first, piece.count);
    if (task_.float64_) return run_exact(piece, out);
    const Array<float>& values = sum_.evaluate(piece, tick);
    // The host would only be waiting for a device now.
    {
      const std::lock_guard lock(*task_.mutex_);
      if (task_.checked_ && !task_.sample_) task_.sample_.emplace(*task_.problem_, kSamples);
      task_.used_fast_ |= fast_;
    }
    values.download(out);
  }

 private:
  void load() {
    std::unique_lock lock(*task_.mutex_);
    const auto plan = choose_plan(*task_.problem_, task_.method_, task_.grade_, backend_.info());
    if (!plan && task_.method_ == Method::fast) {
      task_.observer_.warn("no mesh fits atoms and targets this far apart; using the direct sum");
      task_.method_ = Method::direct;
    }
    task_.plan_ = plan;
    lock.unlock();
    sum_.load(*task_.problem_, plan);
    fast_ = plan.has_value();
    round_ = task_.round_;
  }

  void run_exact(Range piece, std::span<float> out) const {
    const PotentialProblem& problem = *task_.problem_;
    std::vector<Vec3> points(piece.count);
    for (std::size_t i = 0; i < piece.count; ++i)
      points[i] = problem.targets.point(piece.first + i);
    std::ranges::transform(exact_sum(problem.atoms, problem.law, points), out.begin(),
                           [](const ExactValue& v) { return static_cast<float>(v.potential); });
  }

  Potential& task_;
  Backend& backend_;
  PotentialSum sum_;
  std::size_t round_ = 0;
  bool fast_ = false;
};

Potential::Potential(Method method, double tolerance, Observer& observer)
    : method_(method), tolerance_(tolerance), observer_(observer), grade_(grade_for(tolerance)) {}

std::unique_ptr<Worker> Potential::bind(Backend& backend) {
  return std::make_unique<SumWorker>(*this, backend);
}

std::size_t Potential::grain() const {
  const std::optional<Grid>& grid = problem_->targets.grid;
  if (!grid) return 1;
  return grid->size[0] > 1 ? grid->size[1] * grid->size[2] : grid->size[2];
}

void Potential::compute(Scheduler& scheduler, const PotentialProblem& problem,
                        std::span<float> values) {
  problem_ = &problem;
  values_ = values;
  sample_.reset();
  const std::size_t first_grade = grade_;
  const auto on_any_rank = [&](bool holds) { return scheduler.largest(holds ? 1 : 0) > 0; };
  while (true) {
    ++round_;
    used_fast_ = false;
    Backend* const standby = scheduler.standby();
    scheduler.run(*this);
    used_fast_ = on_any_rank(used_fast_);
    if (float64_ || !checked_) return;
    // A rank whose share was empty has no sample, and follows the others.
    SampledError error = sample_ ? sample_->error(values) : SampledError{};
    error.relative = scheduler.largest(error.relative);
    if (error.relative <= kMargin * tolerance_) return;
    // A device that failed on the way may have left wrong pieces.
    if (on_any_rank(scheduler.standby() != standby) || refine(error)) continue;
    const bool is_wrong = standby != nullptr && sample_ && device_is_wrong(*standby, error);
    if (on_any_rank(is_wrong)) {
      if (is_wrong) {
        scheduler.fall_back(DeviceError(
            fmt::format("it returned wrong numbers (sampled error {:.1e})", error.relative)));
      }
      grade_ = first_grade;
    } else {
      give_up_method(error);
    }
  }
}

// Moves to a finer grade if there is one, skipping those that would not close the gap.
bool Potential::refine(const SampledError& error) {
  const std::size_t finest = grades().size() - 1;
  if (!used_fast_ || grade_ == finest) return false;
  const double expected = grades()[grade_].error * kMargin * tolerance_ / error.relative;
  ++grade_;
  while (grade_ < finest && grades()[grade_].error > expected) ++grade_;
  return true;
}

// Whether the same sum on `standby` passes, and by more than two backends' rounding may differ.
// Where charges all but cancel, the standby may pass by luck, so one rounding of the terms' sizes
// is always excused.
bool Potential::device_is_wrong(Backend& standby, const SampledError& error) const {
  constexpr double kRoundingSpread = 16;
  const ErrorSample& sample = sample_.value();
  const Targets targets{std::nullopt, sample.points()};
  PotentialSum sum(standby);
  sum.load({problem_->atoms, targets, problem_->law}, plan_);
  std::vector<float> values(targets.count());
  sum.evaluate({0, values.size()}, [&](double) { observer_.check_cancelled(); }).download(values);
  const double second = sample.error_at_points(values).relative;
  if (!(second <= kMargin * tolerance_ && error.relative > kRoundingSpread * second)) return false;

  Atoms sizes{problem_->atoms.positions, problem_->atoms.charges, {}, {}};
  for (double& charge : sizes.charges) charge = std::abs(charge) * FLT_EPSILON / 2;
  const std::vector<ExactValue> rounding = exact_sum(sizes, problem_->law, sample.points());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] += static_cast<float>(rounding[i].potential);
  return error.relative > sample.error_at_points(values).relative;
}

void Potential::give_up_method(const SampledError& error) {
  if (used_fast_) {
    method_ = Method::direct;
  } else {
    float64_ = true;
  }
  observer_.warn(fmt::format(
      "{} cannot be trusted to keep tolerance={:g} here (sampled error {:.1e}); using the direct "
      "sum{}",
      used_fast_ ? "the fast method" : "float32", tolerance_, error.relative,
      float64_ ? " in float64 on the CPU" : ""));
}

Potential::Estimate Potential::estimate(const PotentialProblem& problem,
                                        const BackendInfo& info) const {
  const auto plan = choose_plan(problem, method_, grade_, info);
  const auto slab = static_cast<double>(std::min(problem.targets.count(), info.tuning.slab_points));
  const double bytes = 2.0 * sizeof(Particle) * static_cast<double>(problem.atoms.size()) +
                       sizeof(float) * slab + (plan ? plan->plan.mesh_bytes() : 0);
  return {plan.has_value(), plan ? plan->cost : direct_cost(problem, info.tuning.costs), bytes};
}

}  // namespace darkfield
