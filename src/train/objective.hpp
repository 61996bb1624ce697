// What the training loop lowers: a loss, as a function of one flat array of values.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "device/backend.hpp"
#include "io/models/checkpoint.hpp"
#include "job/results.hpp"
#include "job/run.hpp"
#include "train/optimizer_ops.hpp"

namespace darkfield {

// A run of values that the optimiser moves. Values outside every segment are the objective's own
// to change, as batch norm's rolling means are.
struct Segment {
  std::size_t first = 0;
  std::size_t count = 0;
  double rate = 1;  // times the schedule's
  bool decays = false;
};

class Objective {
 public:
  virtual ~Objective() = default;

  // What the values mean, in words. A checkpoint suits only an objective with the same.
  virtual std::string structure() const = 0;
  // Words that change if the data does. The resolved cfg has them as a comment.
  virtual std::string data_summary() const { return {}; }
  // Throws an Error that names `checkpoint` if the run with this resolved cfg had other classes.
  virtual void require_same_task(std::string_view /*cfg*/,
                                 const std::string& /*checkpoint*/) const {}
  // Reads all the data that is not in memory, so that a bad file is an Error before the first step.
  virtual void check_data() const {}
  virtual std::size_t size() const = 0;  // how many values there are
  virtual std::vector<Segment> segments() const = 0;
  virtual std::vector<float> initial_values() const = 0;
  // Of one iteration on the CPU: evaluations of the direct sum, and bytes.
  virtual Footprint footprint() const = 0;

  // Before `bind`. If it returns true, `add_gradient` does this rank's part and sums over them all.
  virtual bool share_among(Ranks& /*ranks*/) { return false; }
  // Both outlive the objective. The values are there, and the gradients have their size.
  virtual void bind(Backend& backend, const Parameters& parameters) = 0;
  // Adds the gradient of the loss, and returns the loss. Whatever is random in it must follow from
  // the seed and `iteration`, which counts from 0.
  virtual double add_gradient(std::size_t iteration) = 0;

  // The names of what `validate` returns, "loss" first. Empty if there is nothing to validate on.
  virtual std::vector<std::string> metrics() const { return {}; }
  virtual std::vector<double> validate() { return {}; }
  // About how many iterations take as long as that.
  virtual std::size_t validation_cost() const { return 0; }

  // Its writers take the values and the iteration from `state`, which outlives them.
  virtual void add_formats(Results& results, const Checkpoint& state) = 0;
  virtual std::vector<Path> listed_inputs() const { return {}; }
  virtual void report(Report& report, std::span<const float> values) const = 0;
};

}  // namespace darkfield
