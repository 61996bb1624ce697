#include "contacts/solver/pgs.hpp"

#include <cmath>

#include "base/geometry.hpp"
#include "contacts/constraint_check.hpp"
#include "contacts/limits.hpp"
#include "contacts/solver/pgs_course.hpp"

namespace darkfield {
namespace {

// The host-side checkpoint, from whose best impulses another backend resumes if a device fails.
struct Progress {
  std::vector<Course> courses;
  std::vector<std::vector<double>> r;
  std::vector<std::vector<double>> audited = {};  // the best that the host has measured, if any
  std::vector<ConstraintAnswer> answers = {};     // once the sweeps are over
  std::vector<std::size_t> colours = {};
  std::size_t sweeps = 0;
  bool in_doubles = true;
};

bool all_ended(const std::vector<Course>& courses) {
  return std::ranges::all_of(courses, &Course::ended);
}

// Unit n is the check after n sweeps, if there is one. A piece ends on a check.
class SweepWorker final : public Worker {
 public:
  SweepWorker(Backend& backend, ProblemBatch batch, std::size_t cap, bool in_doubles,
              Progress& saved)
      : plan_(batch, backend.ops<ConstraintOps>().shape()),
        sweeper_(backend.ops<ConstraintOps>().bind(plan_, saved.r, in_doubles)),
        cap_(cap),
        launch_updates_(static_cast<std::size_t>(std::clamp(
            backend.info().tuning.launch_evaluations / kEvaluationsPerUpdate, 1.0, 1e12))),
        saved_(saved) {
    saved.in_doubles = in_doubles;
    for (Course& course : saved.courses) course.resume(in_doubles);
    saved.colours.clear();
    for (const SweepPlan::Member& member : plan_.members) saved.colours.push_back(member.colours);
  }

  std::size_t piece(Range remaining) override {
    constexpr std::size_t kLaunchesPerPiece = 10;
    if (all_ended(saved_.courses)) return remaining.count;
    const std::size_t checks =
        ceil_div(kLaunchesPerPiece * launch_updates_, work() * kSweepsPerCheck);
    return std::min(saved_.sweeps + checks * kSweepsPerCheck, cap_) + 1 - remaining.first;
  }

  void run(Range piece, const Tick& tick) override {
    if (all_ended(saved_.courses)) return;
    std::vector<Course> courses = saved_.courses;
    std::size_t sweeps = saved_.sweeps;
    if (piece.first == 0) advance(courses, 0, 0, [] {});
    while (sweeps + 1 < piece.first + piece.count && !all_ended(courses)) {
      const std::size_t next = std::min(sweeps + kSweepsPerCheck, cap_);
      const double share = double(sweeps - saved_.sweeps) / double(piece.count);
      advance(courses, sweeps, next, [&] { tick(share); });
      sweeps = next;
      audit(courses, sweeps);
    }
    sweeper_->read_kept(saved_.r);
    saved_.courses = std::move(courses);
    saved_.sweeps = sweeps;
  }

 private:
  std::size_t work() const { return plan_.rows.size() + plan_.columns.size() + 1; }

  // Sweeps from `from` to `to`, then checks the error. Each call to the backend is short enough for
  // Ctrl-C, and for a GPU watchdog when one work-group has a whole domain.
  void advance(std::vector<Course>& courses, std::size_t from, std::size_t to,
               const std::function<void()>& pause) {
    constexpr std::size_t kSerialUpdates = 3'000'000;
    const std::size_t most = std::max<std::size_t>(
        std::min(launch_updates_ / work(), kSerialUpdates / (plan_.longest_small + 1)), 1);
    std::vector<Pace> paces(courses.size());
    std::ranges::transform(courses, paces.begin(), &Course::pace);
    for (pause(); to - from > most; from += most, pause()) sweeper_->sweep(paces, most, {});
    std::vector<double> squares(courses.size());
    sweeper_->sweep(paces, to - from, squares);
    std::vector<Verdict> verdicts(courses.size());
    for (std::size_t p = 0; p < courses.size(); ++p) {
      verdicts[p] = courses[p].judge(to, std::sqrt(squares[p]));
    }
    sweeper_->conclude(verdicts);
  }

  void audit(std::vector<Course>& courses, std::size_t sweeps) {
    std::vector<std::vector<double>> kept;
    for (std::size_t p = 0; p < courses.size(); ++p) {
      if (!courses[p].wants_audit(sweeps)) continue;
      if (kept.empty()) {
        kept = saved_.r;
        sweeper_->read_kept(kept);
      }
      ConstraintAnswer answer =
          answer_for(*plan_.members[p].problem, courses[p].unit(), std::move(kept[p]));
      if (courses[p].audit(sweeps, answer.steering_error)) saved_.audited[p] = std::move(answer.r);
    }
  }

  SweepPlan plan_;
  std::unique_ptr<Sweeper> sweeper_;
  std::size_t cap_;
  std::size_t launch_updates_;
  Progress& saved_;
};

std::string which_problem(std::size_t p, std::size_t count) {
  return count > 1 ? fmt::format("problem {}: ", p) : "";
}

// Runs on `chosen` if that is set, and otherwise on the scheduler's backend.
class SweepTask final : public Task {
 public:
  SweepTask(ProblemBatch batch, const PgsSettings& settings, Backend* chosen, Progress& saved)
      : batch_(batch), settings_(settings), chosen_(chosen), saved_(saved) {}

  std::size_t units() const override { return settings_.sweeps + 1; }
  std::string_view activity() const override { return "solving"; }

 private:
  std::unique_ptr<Worker> bind(Backend& offered) override {
    using Precision = PgsSettings::Precision;
    Backend& backend = chosen_ != nullptr ? *chosen_ : offered;
    const bool single = settings_.precision == Precision::float32;
    const bool in_doubles = !single && backend.ops<ConstraintOps>().has_doubles();
    if (settings_.precision == Precision::float64 && !in_doubles) {
      fail<DeviceError>("it has no double precision");
    }
    for (std::size_t p = 0; p < batch_.size() && !in_doubles; ++p) {
      const auto fault = find_float_fault(*batch_[p], saved_.r[p]);
      if (!fault) continue;
      const std::string message = which_problem(p, batch_.size()) + fault->message;
      if (single) throw Error(message);
      fail<DeviceError>("it has no double precision; {}", message);
    }
    if (!single && !in_doubles && settings_.observer != nullptr) {
      settings_.observer->warn(
          "this device has no double precision, so it sweeps in single; -nogpu sweeps in double");
    }
    return std::make_unique<SweepWorker>(backend, batch_, settings_.sweeps, in_doubles, saved_);
  }

  ProblemBatch batch_;
  const PgsSettings& settings_;
  Backend* chosen_;
  Progress& saved_;
};

Progress sweep_batch(Scheduler& scheduler, std::span<const PgsInput> inputs,
                     const PgsSettings& settings, Backend* chosen) {
  Progress saved;
  std::vector<const ConstraintProblem*> batch;
  for (const auto& [problem, start] : inputs) {
    batch.push_back(&problem);
    saved.courses.emplace_back(problem, settings);
    std::vector<double>& r = saved.r.emplace_back(start.begin(), start.end());
    r.resize(problem.size());
    make_feasible(problem, r);
  }
  saved.audited.resize(inputs.size());
  {
    SweepTask task(batch, settings, chosen, saved);  // whose memory is freed before the answers
    scheduler.run(task);
  }
  for (std::size_t p = 0; p < inputs.size(); ++p) {
    saved.answers.push_back(
        answer_for(inputs[p].problem, saved.courses[p].unit(), std::move(saved.r[p])));
  }
  return saved;
}

// The first problem whose errors on the backend and on the host differ by more than rounding.
std::optional<std::size_t> find_doubtful(const Progress& run) {
  const double rounding = run.in_doubles ? 1e-7 : kFloatDoubt;
  for (std::size_t p = 0; p < run.courses.size(); ++p) {
    const double claimed = run.courses[p].best(), error = run.answers[p].steering_error;
    const bool agree = std::abs(error - claimed) <= std::min(error, claimed) + rounding;
    if (!agree || !std::isfinite(run.courses[p].history().back().error)) return p;
  }
  return std::nullopt;
}

// If the device's error disagrees with the host's, the standby backend repeats the batch. The
// device is blamed only if the disagreement then goes away.
Progress sweep_checked(Scheduler& scheduler, std::span<const PgsInput> inputs,
                       const PgsSettings& settings) {
  Backend* const standby = scheduler.standby();
  Progress run = sweep_batch(scheduler, inputs, settings, nullptr);
  const std::optional<std::size_t> p = find_doubtful(run);
  if (standby == nullptr || !p) return run;
  const std::string message =
      fmt::format("it returned wrong numbers (error {:.1e}, where it claimed {:.1e})",
                  run.answers[*p].steering_error, run.courses[*p].history().back().error);
  run = {};
  run = sweep_batch(scheduler, inputs, settings, standby);
  if (scheduler.standby() != nullptr && find_doubtful(run) != p) {
    scheduler.fall_back(DeviceError(message));
  }
  return run;
}

// Merges problem `p` of a run into its result, keeping the better answer and appending the history.
void merge_run(Progress& run, std::size_t p, const ConstraintProblem& problem, PgsResult& result) {
  ConstraintAnswer answer = std::move(run.answers[p]);
  if (!run.audited[p].empty()) {
    ConstraintAnswer earlier =
        answer_for(problem, run.courses[p].unit(), std::move(run.audited[p]));
    if (!(answer.steering_error <= earlier.steering_error)) answer = std::move(earlier);
  }
  const double least = run.in_doubles ? 0 : answer.steering_error;
  if (result.history.empty() || answer.steering_error < result.steering_error) {
    static_cast<ConstraintAnswer&>(result) = std::move(answer);
  }
  for (const auto& [sweeps, error] : run.courses[p].history()) {
    result.history.push_back({result.sweeps + sweeps, std::max(error, least)});
  }
  result.sweeps = result.history.back().sweeps;
  result.colours = run.colours[p];
  result.in_doubles = run.in_doubles;
}

// Restarts from `result`, and sweeps until its steering error reaches `again.tolerance`.
Course sweep_on(Scheduler& scheduler, const ConstraintProblem& problem, const PgsSettings& again,
                PgsResult& result) {
  const PgsInput input{problem, result.r};
  Progress rerun = sweep_checked(scheduler, {&input, 1}, again);
  merge_run(rerun, 0, problem, result);
  return std::move(rerun.courses[0]);
}

// Sweeps the lagging islands by themselves, so that the rest neither costs time nor hides them.
Course sweep_islands(Scheduler& scheduler, const ConstraintProblem& problem,
                     const LaggingIslands& lagging, double limit, PgsSettings again,
                     PgsResult& result) {
  const ConstraintProblem part = islands_alone(problem, lagging);
  const std::vector<std::uint32_t>& rows = lagging.rows;
  std::vector<double> r(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) r[i] = lagging.scales[i] * result.r[rows[i]];
  PgsResult own;
  static_cast<ConstraintAnswer&>(own) = answer_for(part, error_unit(part), std::move(r));
  again.tolerance = own.steering_error * limit / lagging.error / 2;
  Course course = sweep_on(scheduler, part, again, own);
  for (std::size_t i = 0; i < rows.size(); ++i) result.r[rows[i]] = own.r[i] / lagging.scales[i];
  static_cast<ConstraintAnswer&>(result) =
      answer_for(problem, error_unit(problem), std::move(result.r));
  result.sweeps += own.sweeps;
  result.in_doubles = own.in_doubles;
  result.history.push_back({result.sweeps, result.steering_error});
  return course;
}

// Verifies the answer on the host, and restarts the sweeps while it falls short. A backend can
// underestimate the error: it measures the problem as a whole, and rounding accumulates in the
// bodies' states, which a restart from the impulses clears. `course` is that of the run which gave
// `result`.
void verify_and_refine(Scheduler& scheduler, const ConstraintProblem& problem,
                       const PgsSettings& settings, Course course, PgsResult& result) {
  constexpr int kReruns = 12;
  constexpr double kGain = 0.8, kFinest = 5e-15;
  const double limit = velocity_limit(settings.tolerance);
  PgsSettings again = settings;
  again.observer = nullptr;
  bool gained = true;
  for (int round = 0;; ++round) {
    const bool passes = result.error <= settings.tolerance;
    const LaggingIslands lagging = passes ? find_lagging(problem, result, limit) : LaggingIslands{};
    result.velocity_error = std::max(lagging.error, result.steering_error);
    result.converged = passes && result.velocity_error <= limit;
    if (result.converged || round == kReruns || result.sweeps >= settings.sweeps) return;
    if (!course.met_goal() && !(course.stalled() && gained)) return;
    if (!result.in_doubles && settings.precision == PgsSettings::Precision::automatic &&
        scheduler.standby() != nullptr) {
      scheduler.fall_back(
          DeviceError(fmt::format("its single precision stalled at an error of {:.1e}",
                                  std::max(result.error, lagging.error))));
    }
    again.sweeps = settings.sweeps - result.sweeps;
    const double before = result.steering_error;
    if (!lagging.rows.empty()) {
      course = sweep_islands(scheduler, problem, lagging, limit, again, result);
    } else {
      const double enough = before * settings.tolerance / result.error / 2;
      again.tolerance = std::min(again.tolerance / 2, std::max(enough, kFinest));
      course = sweep_on(scheduler, problem, again, result);
    }
    gained = result.steering_error < kGain * before;
  }
}

void check_inputs(std::span<const PgsInput> inputs, const PgsSettings& settings) {
  if (!(settings.tolerance >= 0)) fail("the tolerance must be 0 or more");
  if (settings.sweeps > limits::kSweeps) fail("the cap is at most {} sweeps", limits::kSweeps);
  if (const double omega = settings.relaxation.value_or(1); !(omega > 0 && omega < 2)) {
    fail("the relaxation must be above 0 and under 2");
  }
  for (std::size_t p = 0; p < inputs.size(); ++p) {
    const auto& [problem, start] = inputs[p];
    const std::string which = which_problem(p, inputs.size());
    if (const auto fault = find_fault(problem)) fail("{}{}", which, fault->message);
    if (const auto fault = find_start_fault(problem.size(), start); fault && !start.empty()) {
      fail("{}{}", which, fault->message);
    }
  }
}

}  // namespace

std::vector<PgsResult> solve_constraints(Scheduler& scheduler, std::span<const PgsInput> inputs,
                                         const PgsSettings& settings) {
  check_inputs(inputs, settings);
  Progress run = sweep_checked(scheduler, inputs, settings);
  std::vector<PgsResult> results(inputs.size());
  for (std::size_t p = 0; p < inputs.size(); ++p) {
    const ConstraintProblem& problem = inputs[p].problem;
    PgsResult& result = results[p];
    merge_run(run, p, problem, result);
    verify_and_refine(scheduler, problem, settings, std::move(run.courses[p]), result);
  }
  return results;
}

}  // namespace darkfield
