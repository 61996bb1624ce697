#include "nn/nn.hpp"

#include <deque>
#include <mutex>

#include "base/text.hpp"
#include "nn/convolution/convolution.hpp"
#include "nn/inference/inference.hpp"
#include "nn/net_options.hpp"
#include "nn/ops/average_pool.hpp"
#include "nn/ops/combine.hpp"
#include "nn/ops/dropout.hpp"
#include "nn/ops/gather.hpp"
#include "nn/ops/max_pool.hpp"
#include "nn/ops/molecule_grids.hpp"
#include "nn/ops/softmax.hpp"
#include "nn/trained_keys.hpp"
#include "nn/training/model_objective.hpp"
#include "train/trainer.hpp"

namespace darkfield {
namespace {

// The registry of operators.
std::vector<Operator> all_operators() {
  return {
      molecule_grids_operator(), convolution_operator(), convolution_layers(), max_pool_operator(),
      average_pool_operator(),   combine_operator(),     joining_layers(),     resampling_layers(),
      gather_operator(),         softmax_operator(),     dropout_operator(),   head_layers(),
      kernel_layers(),
  };
}

// What Darkfield lacks, if `section` is one of darknet's that is not built.
std::optional<std::string_view> lacking_feature(std::string_view section) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kLacking{{
      {"rnn gru lstm crnn conv_lstm history", "recurrent layers"},
      {"detection local", "the layers of YOLOv1"},
      {"reorg3d", "reorg3d, which is not reorg"},
      {"activation batchnorm contrastive deconv deconvolutional empty gaussian_yolo implicit "
       "implicit_add implicit_mul iseg l2norm local_avg local_avgpool logistic lrn normalization "
       "silence",
       "this layer"},
  }};
  for (const auto& [list, feature] : kLacking) {
    if (is_among(section, list)) return feature;
  }
  return std::nullopt;
}

class ModelKind final : public JobKind {
 public:
  ModelKind() {
    for (Operator& each : all_operators()) {
      for (LayerType& type : each.layers) add(std::move(type));
    }
  }

  void add(LayerType type) {
    const std::lock_guard lock(mutex_);
    add_common_keys(types_.emplace_back(std::move(type)));
  }

  std::string_view noun() const override { return "a network"; }
  std::vector<const SectionType*> sections() const override {
    const std::lock_guard lock(mutex_);
    return addresses_of(types_);
  }
  const OptionTable& net_options(Purpose purpose) const override {
    return model_net_options(purpose);
  }

  bool describes(std::span<const Section> cfg) const override {
    return std::ranges::any_of(cfg, [&](const Section& section) {
      const bool is_stage_too = is_among(section.type, "atoms grid coulomb");
      return lacking_feature(section.type) ||
             (find_section(section.type) != nullptr && !is_stage_too);
    });
  }

  Purpose review(std::span<const Section> cfg, Purpose asked) const override {
    for (const Section& section : cfg) {
      if (const auto feature = lacking_feature(section.type);
          feature && find_section(section.type) == nullptr)
        section.place.fail("[{}] is a section of darknet, but Darkfield lacks {}", section.type,
                           *feature);
    }
    return asked;
  }

  // The first .weights, or else one named after the job.
  Path result(const JobRequest& request) const override {
    for (const std::string& output : request.outputs) {
      if (format_extension(output) == ".weights") return output;
    }
    return Path(request.name).stem().native() + ".weights";
  }
  std::optional<Path> saved_cfg(const JobRequest& request) const override {
    return cfg_of_weights(request);
  }
  void complete(Job& job) const override { follow_training(job); }

  std::unique_ptr<Run> plan(Job& job, const RunSetup& setup) const override {
    auto model = std::make_unique<Model>(job);
    if (job.purpose == Purpose::training)
      return make_trainer(job, make_model_objective(job, std::move(model), setup), setup);
    const auto make = model->molecules ? make_molecule_inference : make_image_inference;
    return make(job, std::move(model), setup);
  }

 private:
  mutable std::mutex mutex_;
  std::deque<LayerType> types_;  // jobs keep their addresses
};

ModelKind& model_kind() {
  static ModelKind kind;
  return kind;
}

}  // namespace

std::unique_ptr<Model> tensor_model(const Job& job) {
  auto model = job.kind == &model_kind() ? std::make_unique<Model>(job) : nullptr;
  return model && !model->molecules ? std::move(model) : nullptr;
}

void register_layer(LayerType type) {
  model_kind().add(std::move(type));
}

void register_networks(Registry& registry) {
  registry.kinds.push_back(&model_kind());
  registry.tuning.add<NetworkTuning>();
  for (const Operator& each : all_operators()) registry.add_checks(each.checks);
}

}  // namespace darkfield
