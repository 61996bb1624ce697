// What the training loop minimises: a loss, as a function of one flat array of values.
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

// A contiguous range of trainable values. The objective itself may update the values outside every
// segment, such as running statistics.
struct Segment {
  std::size_t first = 0;
  std::size_t count = 0;
  double rate = 1;  // multiplies the schedule's learning rate
  bool decays = false;
};

class Objective {
 public:
  virtual ~Objective() = default;

  // Describes the layout of the values. A checkpoint can be resumed only if its structure matches.
  virtual std::string structure() const = 0;
  // A text that changes if the data does. The resolved cfg has it as a comment.
  virtual std::string data_summary() const { return {}; }
  // Throws an Error that names `checkpoint` if the run with this resolved cfg learned another task.
  virtual void require_same_task(std::string_view /*cfg*/,
                                 const std::string& /*checkpoint*/) const {}
  // Reads all the data that is not in memory, so that a bad file is an Error before the first step.
  virtual void check_data() const {}
  virtual std::size_t size() const = 0;  // how many values there are
  virtual std::vector<Segment> segments() const = 0;
  virtual std::vector<float> initial_values() const = 0;
  virtual Footprint footprint() const = 0;  // of one iteration on the CPU

  // Precedes `bind`. If true, `add_gradient` computes this rank's part and all-reduces it.
  virtual bool share_among(Ranks& /*ranks*/) { return false; }
  // Both outlive the objective. The values are uploaded, and the gradients allocated.
  virtual void bind(Backend& backend, const Parameters& parameters) = 0;
  // Adds the gradient of the loss, and returns the loss. Whatever is random in it must follow from
  // the seed and `iteration`, which counts from 0.
  virtual double add_gradient(std::size_t iteration) = 0;
  // After a gradient that is not finite: whether the same iteration is worth another try.
  virtual bool can_retry() { return false; }
  // What to try if the loss or its gradient stays so.
  virtual std::string advice() const { return "a lower learning_rate, or clip_norm"; }

  // The names of what `validate` returns, "loss" first. Empty if there is nothing to validate on.
  virtual std::vector<std::string> metrics() const { return {}; }
  virtual std::vector<double> validate() { return {}; }
  // The rough cost of one validation, in iterations.
  virtual std::size_t validation_cost() const { return 0; }

  // Its writers take the values and the iteration from `state`, which outlives them.
  virtual void add_formats(Results& results, const Checkpoint& state) = 0;
  virtual std::vector<Path> listed_inputs() const { return {}; }
  virtual void report(Report& report, std::span<const float> values) const = 0;
};

}  // namespace darkfield
