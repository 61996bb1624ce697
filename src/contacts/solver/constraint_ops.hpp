// The operator behind the constraint solver.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "contacts/solver/sweep_plan.hpp"
#include "contacts/solver/tuning.hpp"
#include "device/backend.hpp"

namespace darkfield {

// The sweep parameters of one problem of a batch.
struct Pace {
  double relaxation = 0;      // 0 skips the problem
  double residual_scale = 1;  // applied before squaring, which keeps floats in range
};

// What to do with one problem's impulses after a check.
struct Verdict {
  std::uint32_t ended = 0;  // if not 0, it gets no more sweeps
  std::uint32_t keep = 0;   // if not 0, saves them as the best so far
  float momentum = 0;       // then extrapolates by this fraction of the change since the last check
};

// A batch on a backend. Each span has an element for each problem.
class Sweeper {
 public:
  virtual ~Sweeper() = default;
  // Runs `count` sweeps, possibly none. Then, unless `squares` is empty, sets it to the sums of the
  // squared residuals.
  virtual void sweep(std::span<const Pace> paces, std::size_t count, std::span<double> squares) = 0;
  // The first call has no momentum.
  virtual void conclude(std::span<const Verdict> verdicts) = 0;
  // Reads each problem's last kept impulses, or its starting ones if none were kept.
  virtual void read_kept(std::span<std::vector<double>> r) = 0;
};

class ConstraintOps {
 public:
  static std::unique_ptr<ConstraintOps> on_cpu(Backend& backend);
  static std::unique_ptr<ConstraintOps> on_opencl(opencl::Device& device);
  virtual ~ConstraintOps() = default;
  virtual bool has_doubles() const = 0;
  virtual SweepShape shape() const = 0;
  // `plan` has this backend's shape, and must outlive the result. `start` has each problem's
  // impulses.
  virtual std::unique_ptr<Sweeper> bind(const SweepPlan& plan,
                                        std::span<const std::vector<double>> start,
                                        bool in_doubles) = 0;
};

// Gathers impulses from slot order into the row order of each problem.
template <class Real>
void unpack_impulses(const SweepPlan& plan, const Real* slots, std::span<std::vector<double>> r) {
  for (std::size_t p = 0; p < r.size(); ++p) {
    for (std::size_t i = 0; i < r[p].size(); ++i) r[p][i] = slots[plan.members[p].slots[i]];
  }
}

}  // namespace darkfield
