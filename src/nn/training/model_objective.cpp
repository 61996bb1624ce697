#include "nn/training/model_objective.hpp"

#include <cmath>
#include <numeric>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "job/report.hpp"
#include "nn/data/batch_loader.hpp"
#include "nn/training/gradient_sum.hpp"
#include "nn/training/loss.hpp"
#include "nn/training/loss_scale.hpp"
#include "nn/training/model_data.hpp"
#include "nn/training/model_parameters.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kValuesToAThread = 4096;  // of the outputs, for the loss

// One sample's output on its way to the loss.
struct LossSample {
  explicit LossSample(std::size_t size) : prediction(size), target(size), channels_first(size) {}
  std::vector<double> prediction;
  std::vector<float> target, channels_first;
};

class ModelObjective final : public Objective {
 public:
  ModelObjective(Job& job, std::unique_ptr<Model> model, Profile& profile, Observer& observer)
      : net_(job.net_keys()),
        owned_model_(std::move(model)),
        profile_(profile),
        observer_(observer),
        seed_(net_.integer("seed")),
        loss_(read_loss(job, model_)),
        output_(model_.graph()[loss_.node].shape),
        parameters_(job, model_, observer),
        plan_(plan_tensors(model_.graph(), {&loss_.node, 1}, Purpose::training)),
        parts_(net_.given("subdivisions") ? net_.integer("subdivisions") : 1) {
    const std::size_t batch = net_.given("batch") ? net_.integer("batch") : 1;
    if (batch % parts_ != 0)
      net_.place("subdivisions").fail("subdivisions={} must divide batch={}", parts_, batch);
    part_size_ = batch / parts_;
    own_parts_ = {0, parts_};
    if (takes_steps(net_)) check_tensors();
    data_.emplace(job, model_, loss_, observer);
    if (takes_steps(net_) && !net_.flag("shuffle")) check_classes_mix();
  }

  std::string structure() const override { return parameters_.structure(); }
  std::string data_summary() const override { return data_->summary(); }
  std::size_t size() const override { return parameters_.size(); }
  std::vector<Segment> segments() const override { return parameters_.segments(); }
  std::vector<float> initial_values() const override { return parameters_.initial_values(seed_); }

  void require_same_task(std::string_view cfg, const std::string& checkpoint) const override {
    data_->require_same_classes(cfg, checkpoint);
  }

  void check_data() const override {
    data_->train().check_files(observer_);
    if (data_->valid() != nullptr) data_->valid()->check_files(observer_);
  }

  Footprint footprint() const override {
    // The values, gradients, moments and a checkpoint of them, and the weights packed twice.
    return {fmt::format("training on {} at once; subdivisions= lowers that",
                        counted(part_size_, "sample")),
            4.0 * (9 * parameters_.size() + part_size_ * training_floats(plan_)),
            3 * model_.cost() * static_cast<double>(parts_ * part_size_)};
  }

  // Ranks take whole subdivisions, so each sample meets the same batch norm and dropout as it would
  // in one process.
  bool share_among(Ranks& ranks) override {
    ranks_ = &ranks;
    own_parts_ = ranks.share(ranks.rank(), parts_);
    return true;
  }

  void bind(Backend& backend, const Parameters& parameters) override {
    if (ranks_ != nullptr) {
      const std::size_t later = parts_ - own_parts_.first - own_parts_.count;
      gradient_sum_.emplace(*ranks_, parameters, parameters_.rolling(), later);
    }
    backend_ = &backend;
    values_ = &parameters;
    precision_ = precision_on(backend, model_.precision());
    program_ = program_in(precision_);
    if (precision_ == Precision::fp16) loss_scale_.emplace(backend, parameters.gradients);
    SampleOrder order(data_->train().size(), seed_, net_.flag("shuffle"));
    loader_.emplace(data_->train(), model_.input().shape.sample_size(),
                    [size = part_size_, sequence = std::move(order)](std::size_t part) mutable {
                      std::vector<Draw> draws(size);
                      for (std::size_t i = 0; i < size; ++i)
                        draws[i] = sequence.at(part * size + i);
                      return draws;
                    });
  }

  double add_gradient(std::size_t iteration) override {
    double loss = 0;
    const std::size_t first = iteration * parts_ + own_parts_.first, end = first + own_parts_.count;
    if (loss_scale_) loss_scale_->begin(iteration);
    for (std::size_t part = first; part < end; ++part) {
      const std::size_t next = part + 1 < end ? part + 1 : first + parts_;
      sending_.wait();
      const bool was_sent = std::exchange(sent_part_, std::nullopt) == part;
      const LoadedBatch& batch = was_sent ? loader_->taken() : loader_->take(part);
      was_sent ? program_->use_sent_input() : program_->set_input(batch.input);
      if (part == first) program_->reload();
      // Only on the CPU does the forward pass take the host's time.
      if (backend_->opencl() == nullptr && loader_->uses_threads(part_size_)) loader_->start(next);
      program_->forward(Random{seed_, 'd', part}.next());
      loader_->start(next);
      fetch_outputs(*program_, part_size_);
      loss += take_loss(batch.draws);
      if (loss_scale_) loss_scale_->apply(outputs_);
      if (backend_->opencl() != nullptr && loader_->is_large(part_size_)) send_ahead(next);
      program_->backward(outputs_);
    }
    if (loss_scale_) loss_scale_->end();
    if (!gradient_sum_) return loss;
    gradient_sum_->run();
    ranks_->sum(std::span(&loss, 1));
    return loss;
  }

  bool can_retry() override { return loss_scale_ && loss_scale_->lower(); }
  std::string advice() const override {
    return (loss_scale_ ? "precision=bf16, since fp16 overflows past 65,504, or " : "") +
           Objective::advice();
  }

  std::vector<std::string> metrics() const override {
    if (data_->valid() == nullptr) return {};
    if (classifies()) return {"loss", "accuracy"};
    return {"loss", "rmse", "mae"};
  }

  std::size_t validation_cost() const override {
    if (data_->valid() == nullptr) return 0;
    return data_->valid()->size() * turn_count() / (3 * parts_ * part_size_);
  }

  // Rolling statistics that lag behind the weights can overflow fp16 where training does not.
  std::vector<double> validate() override {
    std::vector<double> scores = validate_with(*program_);
    if (precision_ != Precision::fp16 || std::isfinite(scores[0])) return scores;
    observer_.warn("a value passed 65,504, the largest in fp16, so this validation is in fp32");
    return validate_with(*program_in(Precision::fp32));
  }

  void add_formats(Results& results, const Checkpoint& state) override {
    results.add({".weights", [this, &state](const Output& output) -> Writer {
                   if (has_gzip_extension(output.path)) return {};
                   return [this, &state](OutputFile& file, Scheduler&) {
                     parameters_.write_weights(file, state.values,
                                               state.iteration * parts_ * part_size_);
                   };
                 }});
    if (data_->class_names().empty()) return;
    results.add({".names", always([this](OutputFile& file, Scheduler&) {
                   for (const std::string& name : data_->class_names())
                     file.write(printable(name) + "\n");
                 })});
  }
  std::vector<Path> listed_inputs() const override { return data_->files(); }

  void report(Report& report, std::span<const float> /*values*/) const override {
    data_->report(report);
    report_precision(report, model_.precision(), {precision_});
    report.json["parameters"] = parameters_.size();
    report.lines.push_back({"weights", readable_count(parameters_.size())});
  }

 private:
  TensorPlan plan_in(Precision precision) const {
    return plan_tensors(model_.graph(), {&loss_.node, 1}, Purpose::training,
                        {storage_of(precision), backend_->opencl() != nullptr});
  }
  std::unique_ptr<TrainingProgram> program_in(Precision precision) const {
    return std::make_unique<TrainingProgram>(*backend_, plan_in(precision), parameters_.layers(),
                                             *values_, part_size_, precision, profile_);
  }

  std::vector<double> validate_with(TrainingProgram& program) {
    const Dataset& valid = *data_->valid();
    const std::size_t turns = turn_count(), units = valid.size() * turns;
    BatchLoader loader(valid, model_.input().shape.sample_size(), [&](std::size_t part) {
      std::vector<Draw> draws;
      for (std::size_t unit = part * part_size_; unit < std::min(units, (part + 1) * part_size_);
           ++unit)
        draws.push_back({unit / turns, {}, unit % turns});
      return draws;
    });
    program.reload();
    Scores scores;
    bool finite = true;
    LossSample sample(output_.sample_size());
    std::vector<double> mean(output_.sample_size());
    for (std::size_t part = 0; part * part_size_ < units; ++part) {
      observer_.check_cancelled();
      const LoadedBatch& batch = loader.take(part);
      program.set_input(batch.input);
      program.evaluate(batch.draws.size());
      loader.start(part + 1);
      fetch_outputs(program, batch.draws.size());
      finite = finite && std::isfinite(largest_magnitude(outputs_));
      for (std::size_t slot = 0; slot < batch.draws.size(); ++slot) {
        const Draw& draw = batch.draws[slot];
        predict(slot, sample);
        for (std::size_t k = 0; k < mean.size(); ++k)
          mean[k] =
              (draw.turn > 0 ? mean[k] : 0) + sample.prediction[k] / static_cast<double>(turns);
        if (draw.turn + 1 < turns) continue;
        valid.labels.target(draw.sample, sample.target);
        scores.add(loss_, mean, sample.target);
      }
    }
    const double loss = finite ? scores.losses / scores.samples : NAN;
    if (classifies()) return {loss, scores.right / scores.choices};
    return {loss, std::sqrt(scores.squares / scores.values), scores.distances / scores.values};
  }

  void check_tensors() const {
    for (const TensorPlan::Block& block : plan_.blocks) {
      if (block.floats * part_size_ > INT32_MAX)
        net_.place("batch").fail("{} at once are too many for this network; raise subdivisions",
                                 counted(part_size_, "sample"));
    }
    for (const TensorPlan::Step& step : plan_.steps) {
      const auto* convolve = step.op.as<Convolve>();
      if (convolve == nullptr || part_size_ > 1) continue;
      const LayerParameters& layer = parameters_.layers()[convolve->index];
      if (layer.batch_norm && !layer.frozen)
        net_.place(parts_ > 1 ? "subdivisions" : "batch")
            .fail(
                "the batch norm of layer {} would see one sample at a time, and learn what fails "
                "on others; batch / subdivisions must be at least 2",
                step.label);
    }
  }

  // Batch norm over one class takes away the very features that tell it from the others.
  void check_classes_mix() const {
    const std::vector<std::uint32_t>& classes = data_->train().labels.classes;
    std::size_t changes = 0;
    for (std::size_t i = 1; i < classes.size(); ++i) changes += classes[i] != classes[i - 1];
    const bool normalizes = std::ranges::any_of(
        parameters_.layers(), [](const auto& layer) { return layer.batch_norm && !layer.frozen; });
    if (normalizes && changes > 0 && (changes + 1) * part_size_ <= classes.size())
      net_.place("shuffle").fail(
          "the samples are sorted by class, so with shuffle=0 batch norm would see one class at a "
          "time");
  }

  // On a thread of its own, unless a profile is timing it.
  void send_ahead(std::size_t part) {
    sent_part_ = part;
    sending_.start([this, part, &into = program_->next_input()] {
      const std::span<const float> values = loader_->take(part).input.values;
      into.write_aside(values.data(), values.size_bytes());
    });
    if (profile_.detailed()) sending_.wait();
  }

  // Returns a part's share of the loss, and replaces the outputs by its gradient.
  double take_loss(std::span<const Draw> draws) {
    const std::size_t size = output_.sample_size();
    const double weight = 1.0 / static_cast<double>(parts_ * part_size_),
                 smoothing = net_.real("label_smooth_eps");
    std::vector<double> losses(draws.size());
    const std::size_t pieces =
        std::min(ceil_div(draws.size() * size, kValuesToAThread), draws.size());
    parallel_for(pieces, [&](std::size_t piece) {
      LossSample sample(size);
      for (std::size_t slot = piece; slot < draws.size(); slot += pieces) {
        predict(slot, sample);
        data_->train().labels.target(draws[slot].sample, sample.target, smoothing);
        losses[slot] = weight * loss_.value(sample.prediction, sample.target);
        loss_.gradient(sample.prediction, sample.target, weight, sample.channels_first);
        transpose(sample.channels_first, output_.channels, {&outputs_[slot * size], size});
      }
    });
    return std::accumulate(losses.begin(), losses.end(), 0.0);
  }

  std::size_t turn_count() const { return model_.molecules ? model_.molecules->turns : 1; }
  bool classifies() const {
    return loss_.kind == Loss::Kind::cross_entropy || !data_->valid()->labels.classes.empty();
  }

  void fetch_outputs(const TrainingProgram& program, std::size_t count) {
    outputs_.resize(count * output_.sample_size());
    program.output().download(outputs_);
  }

  void predict(std::size_t slot, LossSample& sample) const {
    const std::size_t size = output_.sample_size();
    transpose({&outputs_[slot * size], size}, output_.cells(), sample.channels_first);
    loss_.predict(sample.channels_first, sample.prediction);
  }

  Options net_;
  std::unique_ptr<Model> owned_model_;
  const Model& model_ = *owned_model_;
  Profile& profile_;
  Observer& observer_;
  std::uint64_t seed_;
  Loss loss_;
  Shape output_;
  ModelParameters parameters_;
  TensorPlan plan_;
  std::size_t parts_, part_size_ = 0;
  Ranks* ranks_ = nullptr;
  Range own_parts_;  // of each batch
  std::optional<GradientSum> gradient_sum_;
  std::optional<ModelData> data_;
  Backend* backend_ = nullptr;
  const Parameters* values_ = nullptr;
  Precision precision_ = Precision::fp32;
  std::unique_ptr<TrainingProgram> program_;
  std::optional<LossScale> loss_scale_;
  std::optional<BatchLoader> loader_;
  std::optional<std::size_t> sent_part_;  // which the program has, ahead of its turn
  std::vector<float> outputs_;
  ReadAhead sending_;
};

}  // namespace

std::unique_ptr<Objective> make_model_objective(Job& job, std::unique_ptr<Model> model,
                                                const RunSetup& setup) {
  if (const Ranks* ranks = setup.settings.ranks)
    subdivide_for_ranks(job, ranks->count(), setup.observer);
  flip_for_crop(job);
  auto objective =
      std::make_unique<ModelObjective>(job, std::move(model), setup.profile, setup.observer);
  if (takes_steps(job.net_keys())) check_unbuilt_keys(job, setup.observer);
  return objective;
}

}  // namespace darkfield
