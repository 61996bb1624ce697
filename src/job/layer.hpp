// What a layer is. Constructing one plans it: that reads headers and fixes shapes, with no device.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/output_file.hpp"
#include "config/options.hpp"
#include "device/task.hpp"
#include "job/values.hpp"

namespace darkfield {

struct FitJob;
class Model;
struct Report;

// One -o argument.
struct Output {
  Path path;
  bool deviation = false;   // the standard deviation over frames, in place of the mean
  bool each_frame = false;  // `path` holds a place for the frame's number
  bool each_image = false;  // `path` holds %s, for an image's name
};

// Writes a layer's present value: one frame's, or after `finish` the whole run's.
using Writer = std::function<void(OutputFile&, Scheduler&)>;

// One frame's needs on a backend.
struct Footprint {
  std::string shape;
  double bytes = 0;
  double cost = 0;                   // in evaluations of the direct sum
  std::optional<double> flops = {};  // if the cost does not tell
};

class Layer {
 public:
  virtual ~Layer() = default;

  virtual Value value() const = 0;
  virtual Footprint footprint(const BackendInfo& backend) const = 0;
  // Takes on an output if it is of a kind that this layer writes, and returns nothing if not.
  virtual Writer writer(const Output& /*output*/) { return {}; }

  // Takes on a file for each image, which it writes as it goes, and returns their names.
  virtual std::optional<std::vector<Path>> write_each_image(const Output& /*output*/) {
    return std::nullopt;
  }
  // Files that it reads which no key names.
  virtual std::vector<Path> listed_inputs() const { return {}; }
  // Whether its work is part of a model's or a fit's, and `forward` has none.
  virtual bool only_plans() const { return false; }

  // Whether its work cannot be shared, so that the first device of the first rank does it all.
  virtual bool runs_alone() const { return false; }

  // Allocates, and reads what can wait until the memory is known to suffice.
  virtual void prepare() {}
  virtual void forward(std::size_t frame, Scheduler& scheduler) = 0;
  // Where frames are shared, before `finish`: takes in those that a copy of this layer has run, or
  // those of all ranks.
  virtual void add_frames_of(const Layer& /*copy*/) {}
  virtual void pool_frames(Ranks& /*ranks*/) {}
  virtual void finish() {}

  // Adds what planning found out, and after a run what the run did.
  virtual void describe(Report& /*report*/) const {}
  virtual void report(Report& /*report*/) const {}
};

struct LayerSetup {
  const Options& options;
  std::vector<Value> inputs;
  Observer& observer;
  bool verify;        // measure the result's error against float64, and report it
  std::string label;  // such as "2 coulomb"
  Model* model;       // if the job is one
  FitJob* fit;        // likewise

  template <class T>
  const T& input() const {
    for (const Value& value : inputs) {
      if (const auto* found = std::get_if<const T*>(&value)) return **found;
    }
    throw std::logic_error("a layer read an input that its type does not list");
  }
};

// How a layer finds its inputs. All but the first are darknet's, where the first layer reads [net].
enum class Joins {
  by_type,            // the nearest earlier value of each type, unless from= chooses
  previous,           // the layer before
  previous_and_from,  // that, then those in from=
  layers,             // those in layers=
};

struct LayerType {
  std::string_view name;
  std::string_view summary;
  std::vector<ValueType> inputs;
  ValueType output;
  std::string_view writes;  // the extensions that -o takes, for messages
  OptionTable options;
  std::function<std::unique_ptr<Layer>(const LayerSetup&)> make;
  std::string_view alias = {};
  Joins joins = Joins::by_type;

  bool is_darknets = false;  // so real files give it stray keys
  bool makes_model = false;  // a job that has it is a model
  // In a model, for a layer that works on batches of molecules there.
  std::unique_ptr<Layer> (*make_in_model)(const LayerSetup&) = nullptr;
};

template <class L>
std::unique_ptr<Layer> make_layer(const LayerSetup& setup) {
  return std::make_unique<L>(setup);
}

// Each is defined in its layer's file, and listed in app/registry.cpp.
LayerType atoms_layer();
LayerType grid_layer();
LayerType points_layer();
LayerType coulomb_layer();
LayerType ions_layer();
LayerType constraints_layer();
LayerType pgs_layer();
LayerType convolutional_layer();
LayerType connected_layer();
LayerType maxpool_layer();
LayerType avgpool_layer();
LayerType sumpool_layer();
LayerType density_layer();
LayerType kernel_layer();
LayerType route_layer();
LayerType shortcut_layer();
LayerType scale_channels_layer();
LayerType sam_layer();
LayerType upsample_layer();
LayerType reorg_layer();
LayerType crop_layer();
LayerType softmax_layer();
LayerType dropout_layer();
LayerType cost_layer();
LayerType yolo_layer();
LayerType region_layer();

}  // namespace darkfield
