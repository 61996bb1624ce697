#include "field/coulomb/potential.hpp"

#include <cfloat>

namespace darkfield {
namespace {

constexpr std::size_t kSamples = 128, kEnoughSamples = 4096;
// The sampled error must be under this share of the tolerance, since the sample has its own spread.
constexpr double kErrorMargin = 0.7;

// A sample that costs little beside even the set-up of the fast method.
std::size_t cheap_samples(const Atoms& atoms) {
  constexpr std::size_t kPairs = std::size_t{1} << 20, kMost = 2048;
  return std::min(kPairs / atoms.size(), kMost);
}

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
    const auto meanwhile = [&] {
      const std::lock_guard lock(*task_.mutex_);
      if (task_.checked_ && !task_.sample_)
        task_.sample_.emplace(*task_.problem_, task_.samples_, task_.observer_);
      task_.used_fast_ |= fast_;
    };
    const Array<float>* const on_backend = sum_.evaluate(piece, tick, meanwhile, out);
    if (on_backend == nullptr || task_.map_ == nullptr) return;
    const std::lock_guard lock(*task_.mutex_);
    task_.map_->offer(backend_, piece, *on_backend);
  }

 private:
  void load() {
    std::unique_lock lock(*task_.mutex_);
    std::vector<SumPart> parts =
        plan_parts(*task_.problem_, task_.method_, task_.grade_, backend_.info(), task_.observer_);
    fast_ = std::ranges::any_of(parts, &SumPart::is_fast);
    if (!fast_ && task_.method_ == Method::fast) {
      task_.observer_.warn("no mesh fits atoms and targets this far apart; using the direct sum");
      task_.method_ = Method::direct;
    }
    if (fast_) task_.samples_ = std::max(task_.samples_, cheap_samples(task_.problem_->atoms));
    task_.parts_ = parts;
    lock.unlock();
    sum_.load(*task_.problem_, std::move(parts), task_.observer_);
    round_ = task_.round_;
  }

  void run_exact(Range piece, std::span<float> out) const {
    const PotentialProblem& problem = *task_.problem_;
    std::vector<Vec3> points(piece.count);
    for (std::size_t i = 0; i < piece.count; ++i)
      points[i] = problem.targets.point(piece.first + i);
    std::ranges::transform(exact_sum(problem.atoms, problem.law, points, task_.observer_),
                           out.begin(),
                           [](const ExactValue& v) { return static_cast<float>(v.potential); });
  }

  Potential& task_;
  Backend& backend_;
  SumOfParts sum_;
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

SampledError Potential::compute(Scheduler& scheduler, const PotentialProblem& problem,
                                std::span<float> values, std::optional<std::size_t> samples,
                                Map* map) {
  values_ = values;
  map_ = map;
  problem_ = &problem;
  samples_ = samples.value_or(kSamples);
  sample_.reset();
  const std::size_t first_grade = grade_;
  const auto on_any_rank = [&](bool is_so) { return scheduler.largest(is_so ? 1 : 0) > 0; };
  while (true) {
    ++round_;
    if (map_ != nullptr) map_->mutable_host();  // drops the device's copy of an earlier round
    used_fast_ = false;
    Backend* const standby = scheduler.standby();
    scheduler.run(*this);
    used_fast_ = on_any_rank(used_fast_);
    if (!checked_ || (float64_ && !samples)) return {};
    const SampledError error = measure(scheduler);
    if (meets_tolerance(error)) return error;
    if (float64_) {
      fail("the potential cannot be held in float32 to tolerance={:g}: its error is {:.1e}",
           tolerance_, error.relative);
    }
    // A device that failed on the way may have left wrong pieces.
    if (on_any_rank(scheduler.standby() != standby) || refine(error)) continue;
    const bool is_wrong = standby != nullptr && device_is_wrong(*standby, error);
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

bool Potential::meets_tolerance(const SampledError& error) const {
  return error.relative <= tolerance_ * std::min(kErrorMargin, std::exp(-3 * error.spread));
}

// Grows the sample while its standard error leaves the verdict open. A small sample can also miss
// localised errors, so it settles a close case only if the error is even and of the grade's usual
// size, as on water.
SampledError Potential::measure(Scheduler& scheduler) {
  constexpr double kEvenSpread = 0.16, kClose = 0.1;
  constexpr std::size_t kGrowth = 8;
  // Ranks whose plans differ must still make the same collective calls.
  samples_ = static_cast<std::size_t>(scheduler.largest(static_cast<double>(samples_)));
  for (;; samples_ = std::min(kGrowth * samples_, kEnoughSamples), sample_.reset()) {
    if (!sample_) sample_.emplace(*problem_, samples_, observer_);
    SampledError error = sample_->error(values_);
    error.relative = scheduler.largest(error.relative);
    error.spread = scheduler.largest(error.spread);
    if (error.spread == 0 || error.relative > kErrorMargin * tolerance_ ||
        samples_ >= kEnoughSamples)
      return error;
    const bool is_ordinary =
        error.spread < kEvenSpread && error.relative < 2 * kGrades[grade_].error;
    if (meets_tolerance(error) && (is_ordinary || error.relative < kClose * tolerance_))
      return error;
  }
}

// Moves to a finer grade if there is one, skipping those that would not close the gap.
bool Potential::refine(const SampledError& error) {
  const std::size_t finest = kGrades.size() - 1;
  if (!used_fast_ || grade_ == finest) return false;
  const double expected = kGrades[grade_].error * kErrorMargin * tolerance_ / error.relative;
  ++grade_;
  while (grade_ < finest && kGrades[grade_].error > expected) ++grade_;
  return true;
}

// Whether the same sum meets the tolerance on `standby`, with an error smaller than rounding
// differences between backends explain. Under heavy cancellation the standby may pass by luck, so
// an error within one rounding of the terms' magnitudes never blames the device. A sum in several
// parts is not tested; the direct sum that replaces it is.
bool Potential::device_is_wrong(Backend& standby, const SampledError& error) const {
  constexpr double kRoundingSpread = 16;
  if (parts_.size() != 1) return false;
  const ErrorSample& sample = sample_.value();
  const Targets targets{std::nullopt, sample.points()};
  PotentialSum sum(standby);
  sum.load({problem_->atoms, targets, problem_->law}, parts_[0].plan);
  std::vector<float> values(targets.count());
  sum.evaluate({0, values.size()}, [&](double) { observer_.check_cancelled(); }).download(values);
  const double second = sample.error_at_points(values).relative;
  if (!(second <= kErrorMargin * tolerance_ && error.relative > kRoundingSpread * second))
    return false;

  Atoms sizes{problem_->atoms.positions, problem_->atoms.charges, {}, {}};
  for (double& charge : sizes.charges) charge = std::abs(charge) * FLT_EPSILON / 2;
  const std::vector<ExactValue> rounding =
      exact_sum(sizes, problem_->law, sample.points(), observer_);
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
  Estimate total{false, 0, 0};
  for (const SumPart& part : plan_parts(problem, method_, grade_, info, observer_)) {
    const PotentialProblem own = part.of(problem);
    total.fast |= part.is_fast();
    total.cost += part.cost;
    total.bytes +=
        static_cast<double>(2 * sizeof(Particle) * own.atoms.size() +
                            sizeof(float) * std::min(own.targets.count(), info.tuning.slab_points));
    if (part.plan) total.bytes += part.plan->plan.mesh_bytes();
  }
  return total;
}

}  // namespace darkfield
