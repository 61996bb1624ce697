#include "field/coulomb/potential.hpp"

#include <cfloat>
#include <numeric>

#include "field/coulomb/exact_sum.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kSamples = 128, kFewSamples = 48, kEnoughSamples = 4096;
// The sampled error must be under this share of the tolerance, since the sample has its own spread.
constexpr double kErrorMargin = 0.7;

// The accuracy of the Ewald sum in float64 where it gives the result, and as a share of the
// tolerance where it is the reference.
constexpr double kEwaldAccuracy = 2e-8, kReferenceShare = 0.1;

// A sample that costs little beside even the set-up of the fast method.
std::size_t cheap_samples(const Atoms& atoms) {
  constexpr std::size_t kPairs = std::size_t{1} << 20, kMost = 2048;
  return std::min(kPairs / atoms.size(), kMost);
}

// With no images, it follows from the forces, about any origin.
Matrix3 open_virial(const Atoms& atoms, std::span<const float> electric) {
  const Box box = bounding_box(atoms.positions);
  const Vec3 middle = moved(box.low, difference(box.high, box.low), 0.5);
  Matrix3 sum{};
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    const Vec3 arm = difference(atoms.positions[i], middle);
    for (int a = 0; a < 3; ++a) {
      for (int b = 0; b < 3; ++b)
        sum[a][b] +=
            atoms.charges[i] * (arm[a] * electric[3 * i + b] + arm[b] * electric[3 * i + a]) / 2;
    }
  }
  return sum;
}

}  // namespace

double energy_of(const Atoms& atoms, std::span<const float> potentials) {
  constexpr std::size_t kBlock = 2048;
  std::vector<double> sums(ceil_div(atoms.size(), kBlock));
  parallel_for_evenly(sums.size(), [&](std::size_t block) {
    double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
    for (std::size_t i = block * kBlock; i < std::min(atoms.size(), (block + 1) * kBlock); ++i)
      sum += atoms.charges[i] * potentials[i];
    sums[block] = sum;
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0) / 2;
}

class Potential::SumWorker final : public Worker {
 public:
  SumWorker(Potential& task, Backend& backend) : task_(task), backend_(backend), loaded_(backend) {}

  std::size_t piece(Range remaining) override {
    if (task_.is_exact_) {
      constexpr std::size_t kEvaluations = std::size_t{1} << 30;
      const std::size_t points = kEvaluations / task_.sum_->problem().atoms.size();
      return std::min(remaining.count, std::clamp<std::size_t>(points, 256, 1 << 18));
    }
    if (round_ != task_.round_) load();
    return sum_->piece(remaining);
  }

  void run(Range piece, const Tick& tick) override {
    Matrix3 virial{};
    SumOutputs out = task_.out_.part(piece);
    out.virial = out.virial != nullptr && task_.sum_->in_cell() ? &virial : nullptr;
    const Array<float>* const on_backend =
        task_.is_exact_ ? run_exact(piece, out) : run_loaded(piece, tick, out);
    const std::lock_guard lock(*task_.mutex_);
    if (on_backend != nullptr && task_.map_ != nullptr)
      task_.map_->offer(backend_, piece, *on_backend);
    SumOutputs{{}, {}, &task_.own_virial_}.add_virial(virial);
  }

 private:
  void load() {
    std::unique_lock lock(*task_.mutex_);
    const PreparedSum& sum = *task_.sum_;
    SumPlan plan(sum, task_.method_, task_.grade_, backend_.info(), task_.observer_);
    if (plan.mesh && task_.shares_plan_)
      plan.mesh = plan_mesh(sum.problem(), sum.binned(), task_.grade_, nullptr);
    if (sum.in_cell() && !plan.mesh) throw DeviceError("no mesh of this cell fits in its memory");
    if (plan.mesh) task_.bands_.push_back(plan.mesh->reach.band);
    task_.plan_ = plan;
    fast_ = plan.is_fast();
    if (!fast_ && task_.method_ == Method::fast) {
      task_.observer_.warn("no mesh fits atoms and targets this far apart; using the direct sum");
      task_.method_ = Method::direct;
    }
    if (fast_ && !sum.in_cell())
      task_.samples_ = std::max(task_.samples_, cheap_samples(sum.problem().atoms));
    lock.unlock();
    sum_ = &loaded_.load(sum.problem(), sum, plan, task_.observer_);
    round_ = task_.round_;
  }

  const Array<float>* run_loaded(Range piece, const Tick& tick, const SumOutputs& out) {
    const auto meanwhile = [&] {
      const std::lock_guard lock(*task_.mutex_);
      if (task_.checked_) task_.draw_sample();
      task_.used_fast_ |= fast_;
    };
    const Array<float>* const on_backend = sum_->evaluate(piece, tick, meanwhile, out);
    if (sum_->is_corrected()) return on_backend;
    const Corrections& corrections = task_.sum_->corrections();
    corrections.add(piece, out, task_.observer_);
    return corrections.empty() ? on_backend : nullptr;
  }

  const Array<float>* run_exact(Range piece, const SumOutputs& out) const {
    std::vector<std::size_t> targets(piece.count);
    std::iota(targets.begin(), targets.end(), piece.first);
    const std::vector<ExactValue> values = task_.sum_->exact(targets, task_.observer_, out.virial);
    for (std::size_t i = 0; i < piece.count; ++i) out.set(i, values[i]);
    return nullptr;
  }

  Potential& task_;
  Backend& backend_;
  LoadedSum loaded_;
  BackendSum* sum_ = nullptr;
  std::size_t round_ = 0;
  bool fast_ = false;
};

Potential::Potential(Method method, double tolerance, Observer& observer)
    : method_(method), tolerance_(tolerance), observer_(observer), grade_(grade_for(tolerance)) {}

std::unique_ptr<Worker> Potential::bind(Backend& backend) {
  return std::make_unique<SumWorker>(*this, backend);
}

std::size_t Potential::grain() const {
  const std::optional<Grid>& grid = sum_->problem().targets.grid;
  if (!grid) return 1;
  return grid->size[0] > 1 ? grid->size[1] * grid->size[2] : grid->size[2];
}

void Potential::exchange(Ranks& ranks, int owner, Range share) {
  const SumOutputs part = out_.part(share);
  ranks.broadcast(owner, part.values);
  if (!part.electric.empty()) ranks.broadcast(owner, part.electric);
  if (out_.virial == nullptr) return;
  Matrix3 owners = own_virial_;
  ranks.broadcast(owner, std::span(&owners, 1));
  out_.add_virial(owners);
  has_exchanged_ = true;
}

// For a few targets, or a few atoms, the sum in float64 costs little more than its use as the
// check. A cell may also be too long or too thin for any mesh.
bool Potential::prefers_ewald(const PreparedSum& sum) const {
  constexpr double kMeshSetup = 3e6;
  constexpr std::size_t kManyTargets = 20'000;
  if (!sum.in_cell()) return false;
  const std::size_t count = sum.problem().targets.count();
  if (method_ == Method::direct || !plan_mesh(sum.problem(), sum.binned(), grade_, nullptr))
    return true;
  if (method_ == Method::fast || count > kManyTargets) return false;
  return count <= kSamples || sum.ewald_cost(count, kEwaldAccuracy) <
                                  2 * sum.ewald_cost(kSamples, reference_accuracy()) + kMeshSetup;
}

SampledError Potential::compute(Scheduler& scheduler, const PotentialProblem& problem,
                                const SumOutputs& out, std::optional<std::size_t> samples,
                                Map* map) {
  out_ = out;
  map_ = map;
  verifies_ = samples.has_value();
  // In a cell, where errors are even, points with a field make up in numbers for being fewer.
  samples_ = samples.value_or(
      problem.boundary != Boundary::open && !out.electric.empty() ? kFewSamples : kSamples);
  is_exact_ = false;
  sample_.reset();
  sum_->reset(problem, !out.electric.empty());
  const SampledError error = keep_tolerance(scheduler);
  if (out.virial == nullptr) return error;
  Matrix3& virial = *out.virial;
  if (!sum_->in_cell()) virial = open_virial(problem.atoms, out.electric);
  // For q/r the trace is the energy, which is the more accurate: the virial's error is mostly in
  // it.
  if (problem.law == PairLaw{problem.law.scale}) {
    const double excess =
        virial[0][0] + virial[1][1] + virial[2][2] - energy_of(problem.atoms, out.values);
    for (int a = 0; a < 3; ++a) virial[a][a] -= excess / 3;
  }
  return error;
}

void Potential::run_round(Scheduler& scheduler) {
  ++round_;
  if (map_ != nullptr) map_->mutable_host();  // drops the device's copy of an earlier round
  used_fast_ = has_exchanged_ = false;
  own_virial_ = {};
  bands_.clear();
  if (out_.virial != nullptr) *out_.virial = {};
  is_exact_ = is_exact_ || float64_ || prefers_ewald(*sum_);
  if (is_exact_) sum_->begin_exact(units(), kEwaldAccuracy, observer_);
  scheduler.run(*this);
  if (!has_exchanged_) out_.add_virial(own_virial_);
  if (out_.virial == nullptr || !sum_->in_cell() || shares_plan_) return;
  // The waves' virial and the near field's add up only if every piece had the same splitting.
  const double widest = scheduler.largest(bands_.empty() ? 0 : std::ranges::max(bands_));
  const bool differs = std::ranges::any_of(bands_, [&](double band) { return band != widest; });
  shares_plan_ = scheduler.largest(differs ? 1 : 0) > 0;
  if (shares_plan_) run_round(scheduler);
}

SampledError Potential::keep_tolerance(Scheduler& scheduler) {
  const std::size_t first_grade = grade_;
  const auto on_any_rank = [&](bool is_so) { return scheduler.largest(is_so ? 1 : 0) > 0; };
  while (true) {
    Backend* const standby = scheduler.standby();
    run_round(scheduler);
    used_fast_ = on_any_rank(used_fast_);
    if (!checked_ || (is_exact_ && !verifies_)) return {};
    const SampledError error = measure(scheduler);
    has_passed_ = meets_tolerance(error) || is_as_usual(error);
    // Where symmetry leaves nothing but rounding, two Ewald sums need not agree.
    if (has_passed_ || (is_exact_ && sum_->in_cell() && std::isfinite(error.relative)))
      return error;
    if (is_exact_) {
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
    } else if (units() <= kSamples) {
      is_exact_ = true;  // the check has done as much, so this costs nothing to speak of
    } else {
      give_up_method(error);
    }
  }
}

double Potential::reference_accuracy() const {
  return std::min(kReferenceShare * tolerance_, kGrades[grade_].error / 4) / (verifies_ ? 20 : 1);
}

void Potential::draw_sample() {
  if (!sample_) sample_.emplace(*sum_, samples_, reference_accuracy(), observer_);
}

bool Potential::meets_tolerance(const SampledError& error) const {
  return error.relative <= tolerance_ * std::min(kErrorMargin, std::exp(-3 * error.spread));
}

// A small sample can miss localised errors, so it settles a close case only if the error is even
// and of the grade's usual size, as on water.
bool Potential::is_beyond_doubt(const SampledError& error) const {
  constexpr double kEvenSpread = 0.16, kClose = 0.1;
  const bool is_ordinary = error.spread < kEvenSpread && error.relative < 2 * kGrades[grade_].error;
  return meets_tolerance(error) &&
         (is_ordinary || error.relative < kClose * tolerance_ || samples_ >= kEnoughSamples);
}

// Where the least sample of a cell showed even errors, a smaller one shows that they have not
// grown.
std::size_t Potential::later_samples() const {
  return samples_ == kSamples ? kFewSamples : samples_;
}

bool Potential::is_as_usual(const SampledError& error) const {
  return is_beyond_doubt(error) ||
         (has_passed_ && sum_->in_cell() &&
          error.relative < std::min(2 * kGrades[grade_].error, tolerance_ / 2));
}

// Grows the sample while its standard error leaves the verdict open.
SampledError Potential::measure(Scheduler& scheduler) {
  constexpr std::size_t kGrowth = 8;
  // Ranks whose plans differ must still make the same collective calls.
  samples_ = static_cast<std::size_t>(scheduler.largest(static_cast<double>(samples_)));
  for (;; samples_ = std::min(kGrowth * samples_, kEnoughSamples), sample_.reset()) {
    draw_sample();
    SampledError error = sample_.value().error(out_);
    error.relative = scheduler.largest(error.relative);
    error.spread = scheduler.largest(error.spread);
    if (error.spread == 0 || error.relative > kErrorMargin * tolerance_ ||
        samples_ >= kEnoughSamples || is_as_usual(error))
      return error;
  }
}

// Moves to a finer grade if there is one, skipping those that would not close the gap.
bool Potential::refine(const SampledError& error) {
  const std::size_t finest = kGrades.size() - 1;
  if (!used_fast_ || grade_ == finest) return false;
  const double expected = kGrades[grade_].error * kErrorMargin * tolerance_ / error.relative;
  if (sum_->in_cell()) sample_.reset();  // what is hard for the mesh is hard for the reference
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
  if (plan_.parts.size() > 1) return false;
  const ErrorSample& sample = sample_.value();
  const PotentialProblem& whole = sum_->problem();
  std::vector<Vec3> points;
  for (const std::size_t target : sample.targets()) points.push_back(whole.targets.point(target));
  const Targets targets{std::nullopt, points};
  const PotentialProblem problem{whole.atoms, targets, whole.law, whole.boundary, whole.cell};
  std::vector<float> potentials(points.size()), fields(sum_->with_field() ? 3 * points.size() : 0);
  const SumOutputs out{potentials, fields};
  LoadedSum(standby)
      .load(problem, *sum_, plan_, observer_)
      .evaluate(
          {0, points.size()}, [&](double) { observer_.check_cancelled(); }, [] {}, out);
  std::vector<ExactValue> values;
  for (const std::size_t target : sample.targets()) {
    values.push_back(out.get(values.size()));
    sum_->corrections().add(target, values.back());
  }
  const double second = sample.error(values).relative;
  if (!(second <= kErrorMargin * tolerance_ && error.relative > kRoundingSpread * second))
    return false;
  if (sum_->in_cell()) return true;

  Atoms sizes{whole.atoms.positions, whole.atoms.charges, {}, {}};
  for (double& charge : sizes.charges) charge = std::abs(charge) * FLT_EPSILON / 2;
  const std::vector<ExactValue> rounding = exact_sum(sizes, whole.law, points, observer_);
  for (std::size_t i = 0; i < values.size(); ++i) values[i].potential += rounding[i].potential;
  return error.relative > sample.error(values).relative;
}

void Potential::give_up_method(const SampledError& error) {
  if (used_fast_ && !sum_->in_cell()) {
    method_ = Method::direct;
  } else {
    float64_ = true;
  }
  observer_.warn(fmt::format(
      "{} cannot be trusted to keep tolerance={:g} here (sampled error {:.1e}); using the {} sum{}",
      used_fast_ ? "the fast method" : "float32", tolerance_, error.relative,
      sum_->in_cell() ? "Ewald" : "direct", float64_ ? " in float64 on the CPU" : ""));
}

Potential::Estimate Potential::estimate(const PotentialProblem& problem, const BackendInfo& info,
                                        bool with_field) const {
  const PreparedSum sum(problem, with_field);
  const std::size_t targets = problem.targets.count();
  const auto atoms = static_cast<double>(problem.atoms.size());
  const double slab_bytes =
      sizeof(float) * static_cast<double>(std::min(targets, info.tuning.slab_points));
  const SumPlan plan(sum, method_, grade_, info, observer_);
  if (sum.in_cell()) {
    constexpr double kAtomBytes = 100;  // sorted, in fixed point and in float64
    // The host does all of the Ewald sum, so it is no reason to open a device.
    if (!plan.mesh || prefers_ewald(sum)) return {false, 0, kAtomBytes * atoms};
    return {true, plan.mesh->cost, kAtomBytes * atoms + plan.mesh->bytes() + slab_bytes};
  }
  constexpr double kWithField = 2.5;
  Estimate total{false, 0, 0};
  for (const SumPart& part : plan.parts) {
    const PotentialProblem own = part.of(sum.problem());
    total.fast |= part.is_fast();
    total.cost += part.cost * (with_field ? kWithField : 1);
    total.bytes +=
        static_cast<double>(2 * sizeof(Particle) * own.atoms.size() +
                            sizeof(float) * std::min(own.targets.count(), info.tuning.slab_points));
    if (part.plan) total.bytes += part.plan->plan.mesh_bytes();
  }
  return total;
}

}  // namespace darkfield
