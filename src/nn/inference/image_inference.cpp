// Running a model on images or on an array.
#include <mutex>

#include "base/readable.hpp"
#include "base/threads.hpp"
#include "nn/inference/image_outputs.hpp"
#include "nn/inference/inference.hpp"

namespace darkfield {
namespace {

class Inference final : public Layer, Task {
 public:
  Inference(const Options& net, const Model& model, const Tensor& last, Profile& profile,
            Observer& observer)
      : model_(model),
        last_(last),
        profile_(profile),
        observer_(observer),
        source_(net, model.input().shape),
        interpreter_(net, model, last),
        image_outputs_(source_, interpreter_),
        nodes_(model_outputs(model, last)),
        plan_(plan_tensors(model.graph(), nodes_)) {}

  Value value() const override { return &last_; }

  Footprint footprint(const BackendInfo& backend) const override {
    Footprint footprint = model_footprint(model_, plan_, backend, source_.count());
    if (keeps_tensor_)
      footprint.bytes +=
          static_cast<double>(sizeof(float) * source_.count() * last_.shape.sample_size());
    return footprint;
  }

  Writer writer(const Output& output) override {
    const std::string extension = format_extension(output.path);
    if (image_outputs_.takes(output)) {
      return [this, output](OutputFile& file, Scheduler& /*scheduler*/) {
        if (!predictions_[0].sample.error.empty()) throw Error(predictions_[0].sample.error);
        image_outputs_.write(file, output, 0, predictions_[0]);
      };
    }
    if (output.deviation || output.each_frame) return {};
    if (extension == ".json") {
      return [this](OutputFile& file, Scheduler& /*scheduler*/) {
        file.write(json_line(Json{{"images", images_json()}}));
      };
    }
    if (extension == ".npy") {
      keeps_tensor_ = true;
      return [this](OutputFile& file, Scheduler& /*scheduler*/) {
        write_samples(file, last_.shape, tensor_);
      };
    }
    return {};
  }

  std::optional<std::vector<Path>> write_each_image(const Output& output) override {
    return image_outputs_.takes(output) ? std::optional(image_outputs_.add_for_each(output))
                                        : std::nullopt;
  }

  std::vector<Path> listed_inputs() const override {
    std::vector<Path> files = source_.images();
    files.push_back(interpreter_.names_file());
    return files;
  }

  void prepare() override {
    require_weights(model_);
    if (source_.count() == 0)
      fail<UsageError>("this network needs an input: name images, a folder, a list or a .npy");
    image_outputs_.prepare();
    predictions_.resize(source_.count());
    tensor_.reset(keeps_tensor_ ? source_.count() * last_.shape.sample_size() : 0);
  }

  void forward(std::size_t /*frame*/, Scheduler& scheduler) override { scheduler.run(*this); }

  void report(Report& report) const override {
    report.json["images"] = images_json();
    const std::size_t bad = std::ranges::count_if(
        predictions_, [](const Prediction& p) { return !p.sample.error.empty(); });
    report.lines.push_back({"samples", readable_count(source_.count() - bad)});
    report.lines.push_back({"output", readable_shape(last_.shape)});
    if (bad == 1 && source_.count() == 1)
      report.shortfall = predictions_[0].sample.error;
    else if (bad > 0)
      report.shortfall =
          fmt::format("{} of {} failed", readable_count(bad), counted(source_.count(), "image"));
    if (!interpreter_.detects() && !interpreter_.classifies()) return;
    report.table = [this] {
      std::string text;
      for (std::size_t i = 0; i < predictions_.size(); ++i)
        text += interpreter_.text(source_.name(i), predictions_[i]);
      return text;
    };
  }

 private:
  class BatchWorker;

  std::size_t units() const override { return source_.count(); }
  std::string_view activity() const override { return "images"; }
  bool can_be_shared() const override { return true; }
  void exchange(Ranks& ranks, int owner, Range share) override;
  std::unique_ptr<Worker> bind(Backend& backend) override;

  void write_files(std::size_t index) {
    try {
      image_outputs_.write_each(index, predictions_[index]);
    } catch (const Error& error) {
      predictions_[index].sample.error = fmt::format("{}: {}", source_.name(index), error.what());
    }
  }

  void warn_of_errors(Range range) const {
    for (const Prediction& done : std::span(predictions_).subspan(range.first, range.count)) {
      if (!done.sample.error.empty() && units() > 1) observer_.warn(done.sample.error);
    }
  }

  Json images_json() const {
    Json images = Json::array();
    for (std::size_t i = 0; i < predictions_.size(); ++i)
      images.push_back(interpreter_.json(source_.name(i), predictions_[i]));
    return images;
  }

  // `outputs` has each fetched node's values for the whole batch.
  void take_sample(std::size_t index, const Sample& sample, std::vector<HostArray<float>>& outputs,
                   std::size_t in_batch) {
    const std::size_t size = last_.shape.sample_size();
    const std::span<float> kept =
        keeps_tensor_ ? std::span(&tensor_[index * size], size) : std::span<float>();
    predictions_[index] = {sample, {}};
    if (!sample.error.empty()) {
      std::ranges::fill(kept, std::numeric_limits<float>::quiet_NaN());
      return;
    }
    std::vector<std::span<const float>> views;
    for (std::size_t o = 0; o < outputs.size(); ++o) {
      const std::size_t floats = model_.graph()[nodes_[o]].shape.sample_size();
      views.emplace_back(&outputs[o][in_batch * floats], floats);
    }
    predictions_[index].found = interpreter_.interpret(views, sample);
    write_files(index);
    if (!keeps_tensor_) return;
    const std::span<float> last(&outputs.back()[in_batch * size], size);
    if (last_.is_head) activate_head(model_.heads.back().head, last);
    transpose(last, last_.shape.cells(), kept);
  }

  const Model& model_;
  const Tensor& last_;
  Profile& profile_;
  Observer& observer_;
  SampleSource source_;
  Interpreter interpreter_;
  ImageOutputs image_outputs_;
  std::vector<std::size_t> nodes_;
  TensorPlan plan_;
  bool keeps_tensor_ = false;
  HostArray<float> tensor_;
  std::vector<Prediction> predictions_;
  std::mutex mutex_;  // for the source and the profile
};

class Inference::BatchWorker final : public Worker {
 public:
  BatchWorker(Inference& task, Backend& backend)
      : task_(task),
        settings_(task.model_.settings(task.plan_, backend.info(), task.units())),
        program_(backend, task.plan_, settings_, task.observer_),
        outputs_(task.nodes_.size()) {}

  std::size_t piece(Range remaining) override { return std::min(remaining.count, settings_.batch); }

  void run(Range piece, const Tick& /*tick*/) override {
    std::unique_lock lock(task_.mutex_);
    const SampleBatch& batch = task_.source_.take(piece);
    const std::string& first_error = batch.samples[0].error;
    if (task_.units() == 1 && task_.keeps_tensor_ && !first_error.empty()) throw Error(first_error);
    program_.set_input(batch.input);
    const std::vector<Sample> samples = batch.samples;
    if (!task_.profile_.detailed()) lock.unlock();
    program_.run(piece.count, task_.profile_);
    for (std::size_t o = 0; o < outputs_.size(); ++o) {
      outputs_[o].reset(piece.count * task_.model_.graph()[task_.nodes_[o]].shape.sample_size());
      program_.output(o).download(outputs_[o]);
    }
    parallel_for(piece.count, [&](std::size_t i) {
      task_.take_sample(piece.first + i, samples[i], outputs_, i);
    });
    task_.warn_of_errors(piece);
  }

 private:
  Inference& task_;
  ProgramSettings settings_;
  TensorProgram program_;
  std::vector<HostArray<float>> outputs_;
};

void Inference::exchange(Ranks& ranks, int owner, Range share) {
  struct Sizes {
    std::size_t width, height, found, error;
  };
  const std::span<Prediction> shared = std::span(predictions_).subspan(share.first, share.count);
  std::vector<Sizes> sizes;
  std::vector<Detection> detections;
  std::string errors;
  for (const auto& [sample, found] : shared) {
    sizes.push_back({sample.width, sample.height, found.size(), sample.error.size()});
    detections.insert(detections.end(), found.begin(), found.end());
    errors += sample.error;
  }
  ranks.broadcast(owner, std::span(sizes));
  ranks.broadcast_list(owner, detections);
  ranks.broadcast_list(owner, errors);
  const std::size_t kept = keeps_tensor_ ? last_.shape.sample_size() : 0;
  ranks.broadcast(owner, std::span<float>(tensor_).subspan(share.first * kept, share.count * kept));
  if (owner == 0 || ranks.rank() != 0) return;

  for (std::size_t i = 0, detection = 0, letter = 0; i < share.count; ++i) {
    const auto& [width, height, found, error] = sizes[i];
    const auto own = std::span(detections).subspan(detection, found);
    shared[i] = {{width, height, {}, errors.substr(letter, error)}, {own.begin(), own.end()}};
    detection += found;
    letter += error;
  }
  parallel_for(share.count, [&](std::size_t i) {
    observer_.check_cancelled();
    if (shared[i].sample.error.empty()) write_files(share.first + i);
  });
  warn_of_errors(share);
}

std::unique_ptr<Worker> Inference::bind(Backend& backend) {
  const Timed timed(profile_, Profile::Kind::setup, "load the weights");
  return std::make_unique<BatchWorker>(*this, backend);
}

}  // namespace

std::unique_ptr<Layer> make_image_inference(const Options& net, const Model& model,
                                            const Tensor& last, Profile& profile,
                                            Observer& observer) {
  return std::make_unique<Inference>(net, model, last, profile, observer);
}

}  // namespace darkfield
