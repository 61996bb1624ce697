// The convergence controller of one problem: stopping, relaxation, momentum and the best iterate.
#pragma once

#include <limits>
#include <vector>

#include "contacts/solver/constraint_ops.hpp"
#include "contacts/solver/pgs.hpp"

namespace darkfield {

// A check costs about one sweep. The count is even, since momentum would feed a mode that changes
// sign at each sweep.
inline constexpr std::size_t kSweepsPerCheck = 10;

// Rounding in floats does not explain an error above this.
inline constexpr double kFloatDoubt = 1e-3;

class Course {
 public:
  Course(const ConstraintProblem& problem, const PgsSettings& settings);

  bool ended() const { return ended_; }
  bool met_goal() const { return best_ <= goal_; }
  bool stalled() const { return stalled_; }
  // The least error of any check, which is that of the impulses kept.
  double best() const { return best_; }
  // Long runs are thinned, but the last check is always there.
  const std::vector<PgsResult::Check>& history() const { return history_; }
  Pace pace() const;
  double unit() const { return unit_; }  // the problem's error_unit

  // Records the error of a check and decides what follows. Once ended, it ignores the error.
  Verdict judge(std::size_t sweeps, double error);
  // In floats the bodies' states drift from the impulses, and the backend underestimates the error.
  // So each time the sweeps double, the host audits the kept impulses, and ends a stalled course.
  bool wants_audit(std::size_t sweeps) const;
  // Returns whether `error` is the least of the audits.
  bool audit(std::size_t sweeps, double error);
  // Call when a backend starts from the best impulses. Floats get no momentum, which amplifies
  // rounding.
  void resume(bool in_doubles) {
    run_ = 0;
    in_doubles_ = in_doubles;
  }

 private:
  static constexpr double kUnknown = std::numeric_limits<double>::infinity();

  float next_momentum(std::size_t sweeps, double error);
  void watch_for_stall(std::size_t sweeps, double error);

  double goal_;
  bool adapts_, has_momentum_;
  double relaxation_;
  double unit_;
  bool in_doubles_ = true, ended_ = false, stalled_ = false;
  double best_ = kUnknown, least_audited_ = kUnknown;
  std::vector<PgsResult::Check> history_;

  std::size_t run_ = 0;  // checks since the momentum was last dropped
  double least_in_run_ = kUnknown;

  std::size_t damping_ = 0, trial_start_ = 0;
  double least_in_trial_ = kUnknown, least_before_ = kUnknown;
};

}  // namespace darkfield
