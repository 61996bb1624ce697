// A layer of a pipeline. Its constructor plans it: it reads headers and fixes shapes, with no
// device.
#pragma once

#include <any>
#include <stdexcept>

#include "job/accumulators.hpp"
#include "job/results.hpp"
#include "job/run.hpp"
#include "job/section.hpp"

namespace darkfield {

class Stage {
 public:
  virtual ~Stage() = default;

  // A `const T*` to what later stages read. It belongs to the stage, and changes each frame.
  virtual std::any value() const = 0;
  virtual Footprint footprint(const BackendInfo& backend) const = 0;  // of one frame
  // How many frames it reads, if it is a source of them.
  virtual std::optional<std::size_t> frames() const { return std::nullopt; }

  // Allocates, and reads what can wait until the memory is known to suffice.
  virtual void prepare() {}
  virtual void forward(std::size_t /*frame*/, Scheduler& /*scheduler*/) {}
  // After the last frame that this copy of the stage takes, before accumulators are merged.
  virtual void flush(Scheduler& /*scheduler*/) {}
  // After the last frame, on the first rank, with the accumulators merged.
  virtual void finish() {}

  // Adds what planning found out, and after a run what the run did.
  virtual void describe(Report& /*report*/) const {}
  virtual void report(Report& /*report*/) const {}
};

struct StageType;

// A later layer that takes a stage's value.
struct Consumer {
  const StageType& type;
  Options options;
};

struct StageSetup {
  const Options& options;
  std::vector<std::any> inputs;
  Observer& observer;
  bool verify;
  // A stage adds the formats of its results, and its own accumulators, as it is constructed.
  Results& results;
  std::vector<Accumulator*>& accumulators;
  std::vector<Consumer> consumers = {};

  template <class T>
  const T& input() const {
    for (const std::any& value : inputs) {
      if (const auto* found = std::any_cast<const T*>(&value)) return **found;
    }
    throw std::logic_error("a stage read an input that its type does not list");
  }
};

struct StageType : SectionType {
  std::unique_ptr<Stage> (*make)(const StageSetup&);
  bool runs_alone = false;  // its work cannot be shared, so the first device of rank 0 does it all
  bool verifies = false;    // it honours StageSetup::verify
  std::string_view asks = {};  // what it needs of its inputs, in a word that their stages define
};

template <class S>
std::unique_ptr<Stage> make_stage(const StageSetup& setup) {
  return std::make_unique<S>(setup);
}

}  // namespace darkfield
