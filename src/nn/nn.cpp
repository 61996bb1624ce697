#include "nn/nn.hpp"

#include <deque>
#include <mutex>

#include "base/text.hpp"
#include "nn/inference/inference.hpp"
#include "nn/net_options.hpp"
#include "nn/ops/molecule_grids.hpp"
#include "nn/reference.hpp"
#include "nn/trained_keys.hpp"
#include "nn/training/model_objective.hpp"
#include "train/trainer.hpp"

namespace darkfield {

LayerType density_layer();
LayerType convolutional_layer();
LayerType connected_layer();
LayerType maxpool_layer();
LayerType avgpool_layer();
LayerType sumpool_layer();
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
LayerType kernel_layer();

namespace {

// What Darkfield lacks, if `section` is one of darknet's that is not built.
std::optional<std::string_view> lacking_feature(std::string_view section) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kLacking{{
      {"rnn gru lstm crnn conv_lstm history", "recurrent layers"},
      {"detection local", "the layers of YOLOv1"},
      {"reorg3d", "reorg3d, which is not reorg"},
      {"activation batchnorm contrastive deconv deconvolutional empty gaussian_yolo implicit "
       "implicit_add implicit_mul iseg "
       "l2norm local_avg local_avgpool logistic lrn normalization silence",
       "this layer"},
  }};
  std::vector<std::string_view> names;
  for (const auto& [list, feature] : kLacking) {
    split_words(list, names);
    if (std::ranges::count(names, section) > 0) return feature;
  }
  return std::nullopt;
}

class ModelKind final : public JobKind {
 public:
  ModelKind() {
    for (LayerType& type : molecule_layers()) add(std::move(type));
    first_own_ = types_.size();
    for (const auto layer :
         {density_layer, convolutional_layer, connected_layer, maxpool_layer, avgpool_layer,
          sumpool_layer, route_layer, shortcut_layer, scale_channels_layer, sam_layer,
          upsample_layer, reorg_layer, crop_layer, softmax_layer, dropout_layer, cost_layer,
          yolo_layer, region_layer, kernel_layer})
      add(layer());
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
    const std::vector<const SectionType*> all = sections();
    return std::ranges::any_of(cfg, [&](const Section& section) {
      return lacking_feature(section.type) ||
             std::ranges::count(std::span(all).subspan(first_own_), find_section(section.type)) > 0;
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
  std::size_t first_own_;        // those before it are stages of a pipeline too
};

ModelKind& the_model_kind() {
  static ModelKind kind;
  return kind;
}

}  // namespace

const JobKind& model_kind() {
  return the_model_kind();
}

void register_layer(LayerType type) {
  the_model_kind().add(std::move(type));
}

void register_networks(Registry& registry) {
  registry.kinds.push_back(&model_kind());
  registry.tuning.add<NetworkTuning>();
  registry.add_checks(selftest::tensor_checks());
  registry.add_checks(selftest::training_checks());
}

}  // namespace darkfield
