#include "contacts/solver/pgs_course.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace darkfield {
namespace {

constexpr std::array kDamping{1.0, 0.7, 0.4, 0.15};

}  // namespace

Course::Course(const ConstraintProblem& problem, const PgsSettings& settings)
    : goal_(settings.tolerance),
      adapts_(!settings.relaxation),
      has_momentum_(settings.momentum),
      relaxation_(settings.relaxation.value_or(problem.has_cones() ? 1 : 1.3)),
      unit_(error_unit(problem)) {}

Pace Course::pace() const {
  return {ended_ ? 0 : relaxation_ * kDamping.at(damping_), 1 / unit_};
}

Verdict Course::judge(std::size_t sweeps, double error) {
  constexpr std::size_t kResolution = 500;
  if (ended_) return {1};
  const std::size_t held = history_.size();
  if (held > 1 && history_[held - 1].sweeps - history_[held - 2].sweeps < sweeps / kResolution) {
    history_.pop_back();
  }
  history_.push_back({sweeps, error});
  const bool better = error < best_;
  if (better) best_ = error;
  ended_ = error <= goal_ || !std::isfinite(error);
  if (ended_) return {1, better};
  if (adapts_) watch_for_stall(sweeps, error);
  return {0, better, has_momentum_ && in_doubles_ ? next_momentum(sweeps, error) : 0};
}

bool Course::wants_audit(std::size_t sweeps) const {
  return !in_doubles_ && !ended_ && best_ < kFloatDoubt && sweeps % kSweepsPerCheck == 0 &&
         std::has_single_bit(sweeps / kSweepsPerCheck);
}

bool Course::audit(std::size_t sweeps, double error) {
  constexpr double kDrift = 2, kHeadway = 0.9;
  constexpr std::size_t kPatience = 5000;  // sweeps, by which the damped steps have been tried
  ended_ = stalled_ =
      !(error <= kDrift * best_) || (sweeps > kPatience && error > kHeadway * least_audited_);
  if (!(error < least_audited_)) return false;
  least_audited_ = error;
  return true;
}

// Nesterov's schedule, restarted whenever the error rises. After some hundred sweeps only a few
// slow modes remain, such as the sway of a tall stack; momentum cuts their sweeps to about the
// square root.
float Course::next_momentum(std::size_t sweeps, double error) {
  constexpr std::size_t kPlainSweeps = 100;
  constexpr double kRise = 1.2;
  if (sweeps < kPlainSweeps || error > kRise * least_in_run_) run_ = 0;
  least_in_run_ = run_ == 0 ? error : std::min(least_in_run_, error);
  const auto checks = static_cast<float>(run_++);
  return checks / (checks + 3);
}

// Friction can trap full steps in a limit cycle, which under-relaxation breaks. A stall may also be
// slow convergence, which damping only prolongs, so each damping factor gets a brief trial.
void Course::watch_for_stall(std::size_t sweeps, double error) {
  constexpr double kProgress = 0.9;
  const std::size_t trial = damping_ == 0 ? 1000 + trial_start_ / 2 : 500 + trial_start_ / 32;
  least_in_trial_ = std::min(least_in_trial_, error);
  if (sweeps < trial_start_ + trial) return;
  const bool stalled = least_in_trial_ > kProgress * least_before_;
  if (stalled) {
    damping_ = (damping_ + 1) % kDamping.size();
    run_ = 0;
  }
  least_before_ = stalled ? error : least_in_trial_;
  least_in_trial_ = kUnknown;
  trial_start_ = sweeps;
}

}  // namespace darkfield
