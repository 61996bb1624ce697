// Running a model on images or on an array.
#include <map>

#include "base/earlier_files.hpp"
#include "base/readable.hpp"
#include "base/threads.hpp"
#include "nn/inference/inference.hpp"
#include "nn/inference/predictions.hpp"

namespace darkfield {
namespace {

class ImageInference final : public Inference {
 public:
  ImageInference(const Job& job, std::unique_ptr<Model> model, const RunSetup& setup)
      : Inference(job, std::move(model), setup),
        source_(job.net_keys(), model_.input().shape),
        interpreter_(job.net_keys(), model_) {
    claims_.add_inputs(source_.images());
    claims_.add_inputs({&interpreter_.names_file(), 1});
    results_.add({".json", always([this](OutputFile& file, Scheduler&) {
                    file.write(json_line(Json{{"images", images_json()}}));
                  })});
    results_.add({".npy", [this](const Output& /*output*/) -> Writer {
                    keeps_tensor_ = true;
                    return [this](OutputFile& file, Scheduler&) { write_samples(file, tensor_); };
                  }});
    if (interpreter_.detects() || interpreter_.classifies()) {
      results_.add({interpreter_.detects() ? ".png .jpg .jpeg .txt" : ".png .jpg .jpeg",
                    [this](const Output& output) { return open_for_one_image(output); },
                    [this](const Output& output) { return add_for_each(output); }});
    }
    claim_outputs();
  }

 private:
  // An image output is the picture or the label file of one input image.
  void check_image_output(const Output& output) const {
    const std::string extension = format_extension(output.path), name = output.path.string();
    if (source_.images().size() != source_.count())
      fail<UsageError>("{}: this needs image files as the input, not an array", name);
    if (!output.each_input && source_.count() > 1) {
      fail<UsageError>("{}: for {}, put %s in the file's own name, as in out/%s{}", name,
                       counted(source_.count(), "image"), extension);
    }
  }

  void write_image_output(OutputFile& file, const Output& output, std::size_t index) const {
    const std::string extension = format_extension(output.path);
    if (extension == ".txt") return interpreter_.write_labels(file, predictions_[index]);
    interpreter_.write_picture(file, extension != ".png", source_.images()[index],
                               predictions_[index]);
  }

  Path path_for(const Output& output, std::size_t index) const {
    std::string name = output.path.filename().string();
    return output.path.parent_path() / source_.subfolder(index) /
           name.replace(name.find("%s"), 2, source_.images()[index].stem().string());
  }

  // Registers an output with %s, and returns the name of each image's file.
  std::vector<Path> add_for_each(const Output& output) {
    check_image_output(output);
    std::map<Path, std::size_t> owners;
    std::vector<Path> paths;
    for (std::size_t i = 0; i < source_.count(); ++i) {
      paths.push_back(path_for(output, i));
      const std::size_t owner = owners.emplace(paths.back(), i).first->second;
      if (source_.images()[owner] != source_.images()[i])
        fail("{} and {} would both be written to {}", source_.name(owner), source_.name(i),
             paths.back().string());
    }
    for_each_.push_back(output);
    return paths;
  }

  // An output's folder is made only if its parent exists.
  void make_output_folders() const {
    for (const Output& output : for_each_) {
      std::error_code ignored;
      std::filesystem::create_directory(output.path.parent_path(), ignored);
      OutputFile::check_writable(output.path);
      for (std::size_t i = 0; i < source_.count(); ++i) {
        if (!source_.subfolder(i).empty())
          std::filesystem::create_directories(path_for(output, i).parent_path(), ignored);
      }
    }
  }

  Writer open_for_one_image(const Output& output) {
    check_image_output(output);
    return [this, output](OutputFile& file, Scheduler& /*scheduler*/) {
      if (!predictions_[0].sample.error.empty()) throw Error(predictions_[0].sample.error);
      write_image_output(file, output, 0);
    };
  }

  std::size_t kept_floats() const override {
    return keeps_tensor_ ? source_.count() * last_.shape.sample_size() : 0;
  }

  void prepare() override {
    require_weights(model_);
    if (source_.count() == 0)
      fail<UsageError>("this network needs an input: name images, a folder, a list or a .npy");
    make_output_folders();
    predictions_.resize(source_.count());
    tensor_.reset(kept_floats());
  }

  void report_results(Report& report) const override {
    report.json["images"] = images_json();
    const std::size_t bad = std::ranges::count_if(
        predictions_, [](const Prediction& p) { return !p.sample.error.empty(); });
    report.lines.push_back({"samples", readable_count(source_.count() - bad)});
    report.lines.push_back({"output", readable_shape(last_.shape)});
    report_precision(report, model_.precision(), precisions_);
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

  std::size_t units() const override { return source_.count(); }
  std::string_view activity() const override { return "images"; }
  void exchange(Ranks& ranks, int owner, Range share) override;

  void write_files(std::size_t index) {
    try {
      for (const Output& output : for_each_) {
        OutputFile file(path_for(output, index));
        write_image_output(file, output, index);
        file.commit();
        mark_as_own_output(file.name());
      }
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

  std::function<void()> load(Range piece, Predictor& predictor) override {
    const SampleBatch& batch = source_.take(piece);
    if (units() == 1 && keeps_tensor_ && !batch.samples[0].error.empty())
      throw Error(batch.samples[0].error);
    predictor.set_input(batch.input);
    return [this, piece, &predictor, samples = batch.samples] {
      parallel_for(piece.count,
                   [&](std::size_t i) { take_sample(piece.first + i, samples[i], predictor, i); });
      warn_of_errors(piece);
    };
  }

  void take_sample(std::size_t index, const Sample& sample, Predictor& predictor,
                   std::size_t in_batch) {
    const std::size_t size = last_.shape.sample_size();
    const std::span<float> kept =
        keeps_tensor_ ? std::span(&tensor_[index * size], size) : std::span<float>();
    predictions_[index] = {sample, {}};
    if (!sample.error.empty()) {
      std::ranges::fill(kept, std::numeric_limits<float>::quiet_NaN());
      return;
    }
    std::vector<std::span<const float>> views(predictor.nodes());
    for (std::size_t node = 0; node < views.size(); ++node)
      views[node] = predictor.fetched(node, in_batch);
    predictions_[index].found = interpreter_.interpret(views, sample);
    write_files(index);
    if (keeps_tensor_) predictor.copy_output(in_batch, kept);
  }

  SampleSource source_;
  Interpreter interpreter_;
  std::vector<Output> for_each_;  // the outputs with %s
  bool keeps_tensor_ = false;
  HostArray<float> tensor_;
  std::vector<Prediction> predictions_;
};

void ImageInference::exchange(Ranks& ranks, int owner, Range share) {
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

}  // namespace

std::unique_ptr<Run> make_image_inference(const Job& job, std::unique_ptr<Model> model,
                                          const RunSetup& setup) {
  return std::make_unique<ImageInference>(job, std::move(model), setup);
}

}  // namespace darkfield
