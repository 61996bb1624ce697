// The potential and the field at every target, in host memory, to a promised tolerance.
#pragma once

#include <mutex>
#include <span>
#include <string>

#include "base/observer.hpp"
#include "field/coulomb/error_sample.hpp"
#include "field/coulomb/sum_plan.hpp"
#include "field/map.hpp"

namespace darkfield {

// Half the sum of each charge times the potential at it.
double energy_of(const Atoms& atoms, std::span<const float> potentials);

// Every result is checked against float64 on a sample. One that is not safely within the tolerance
// is recomputed, escalating to a finer grade, the direct sum, and the direct sum in float64. In a
// cell the last two are one, the Ewald sum in float64. Later calls start from the last level that
// passed. Before a method is abandoned, the standby backend runs it on the sample, and takes over
// if the device was at fault.
class Potential final : private Task {
 public:
  Potential(Method method, double tolerance, Observer& observer);

  // Returns the error of the result, at `samples` targets or more. Where the sum is in float64 it
  // is measured only if `samples` is given. If the values are a `map`'s, it may also keep them on
  // the device.
  SampledError compute(Scheduler& scheduler, const PotentialProblem& problem, const SumOutputs& out,
                       std::optional<std::size_t> samples = {}, Map* map = nullptr);

  // For a sum that is meant to cancel, whose error relative to itself says nothing.
  void skip_checks() { checked_ = false; }

  // Whether any piece of the last result came from the fast method.
  bool used_fast() const { return used_fast_; }

  // The cost on a backend with this `info`, and the memory that it takes there.
  struct Estimate {
    bool fast;
    double cost;
    double bytes;
  };
  Estimate estimate(const PotentialProblem& problem, const BackendInfo& info,
                    bool with_field = false) const;

 private:
  class SumWorker;
  friend class DeviceMean;  // which sums frames as `compute` now would, but checks them in its own
                            // time

  std::size_t units() const override { return out_.values.size(); }
  std::string_view activity() const override { return "potential"; }
  bool can_be_shared() const override { return true; }
  std::size_t grain() const override;
  void exchange(Ranks& ranks, int owner, Range share) override;
  std::unique_ptr<Worker> bind(Backend& backend) override;
  bool prefers_ewald(const PreparedSum& sum) const;
  void run_round(Scheduler& scheduler);
  SampledError keep_tolerance(Scheduler& scheduler);
  double reference_accuracy() const;
  void draw_sample();
  bool is_beyond_doubt(const SampledError& error) const;
  // For the frames after one that `compute` has passed.
  std::size_t later_samples() const;
  bool is_as_usual(const SampledError& error) const;
  SampledError measure(Scheduler& scheduler);
  bool meets_tolerance(const SampledError& error) const;
  bool refine(const SampledError& error);
  bool device_is_wrong(Backend& standby, const SampledError& error) const;
  void give_up_method(const SampledError& error);

  Method method_;
  double tolerance_;
  Observer& observer_;
  std::size_t grade_;
  bool float64_ = false;  // nothing else has kept the tolerance
  bool checked_ = true;
  bool has_passed_ = false;   // the last result did, at this grade
  bool shares_plan_ = false;  // among backends

  // The run in progress. Workers load again when `round_` changes.
  std::unique_ptr<PreparedSum> sum_ = std::make_unique<PreparedSum>();
  SumOutputs out_;
  bool is_exact_ = false;
  Matrix3 own_virial_{};  // of this rank's pieces
  bool has_exchanged_ = false;
  std::vector<double> bands_;  // of this rank's meshes
  bool verifies_ = false;
  Map* map_ = nullptr;  // if the values are a map's
  std::size_t samples_ = 0;
  std::optional<ErrorSample> sample_;
  SumPlan plan_;  // of the last worker to load
  std::size_t round_ = 0;
  bool used_fast_ = false;
  // Guards the members that workers write. It is a pointer so that the task can move.
  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
};

}  // namespace darkfield
