#include "nn/training/model_parameters.hpp"

#include <cmath>

#include "base/readable.hpp"
#include "job/resolved_cfg.hpp"

namespace darkfield {

ModelParameters::ModelParameters(const Job& job, const Model& model, Observer& observer)
    : weights_(model.weights) {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < job.layers.size(); ++index) {
    if (!job.layers[index].type->has_stray_keys) continue;
    const Options keys = job.layers[index].keys();
    const auto* convolve = model.graph()[model.layer(index).tensor.value().node].op.as<Convolve>();
    if (convolve != nullptr && convolve->index == layers_.size()) {
      indices.push_back(index);
      convolutions_.push_back(convolve->convolution);
      rates_.push_back(keys.real("learning_rate"));
      layers_.push_back({size_, 0, weights_.layers()[convolve->index].batch_normalize});
      size_ += convolve->convolution.out.channels * convolve->convolution.filter_size();
    }
    if (keys.integer("stopbackward") == 0) continue;
    if (const std::int64_t until = keys.integer("stopbackward"); until > 1)
      keys.place("stopbackward")
          .fail(
              "darknet would thaw these layers at iteration {}, which Darkfield cannot; "
              "stopbackward=1 freezes them for the whole run",
              until);
    for (LayerParameters& layer : layers_) layer.frozen = true;
  }
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    layers_[layer].biases = size_;
    size_ += others(layer);
  }
  if (segments().empty()) job.net.place.fail("no layer has weights to learn");
  if (size_ > INT32_MAX) job.net.place.fail("training is limited to 2³¹ weights");
  loaded_ = count_loaded(job.net_keys(), indices, observer);
}

std::size_t ModelParameters::others(std::size_t layer) const {
  return convolutions_[layer].out.channels * (layers_[layer].batch_norm ? 4 : 1);
}

std::size_t ModelParameters::count_loaded(const Options& net, std::span<const std::size_t> indices,
                                          Observer& observer) const {
  if (!weights_.has_file()) {
    if (net.overridden("load_layers"))
      net.place("load_layers").fail("load_layers needs a weights file");
    return 0;
  }
  std::optional<std::size_t> count = weights_.layers_in_file();
  if (net.given("load_layers"))
    count = std::ranges::lower_bound(indices, net.integer("load_layers")) - indices.begin();
  if (!count || !weights_.file_holds(*count) || (*count == 0 && !net.given("load_layers")))
    weights_.refuse_size("; to fine-tune, load_layers=N takes only the layers before N from it");
  // The job's own cfg may have been edited since the weights were trained.
  const Path file = net.file("weights");
  std::error_code ignored;
  const std::optional<Path> beside = find_any_cfg(file);
  if (!weights_.file_vouches_for(*count) &&
      (!beside || (!is_unedited_resolved_cfg(*beside) &&
                   std::filesystem::equivalent(*beside, net.place().source, ignored)))) {
    fail(
        "{}: its size fits other layers than this cfg's, and nothing shows that the first are the "
        "same; put the cfg that it was trained with beside it, as {}, and yours under another name",
        file.string(), Path(file).replace_extension(".cfg").string());
  }
  if (*count < layers_.size())
    observer.note(fmt::format("the weights from layer {} on start at random",
                              weights_.layers()[*count].label));
  return *count;
}

// Rolling statistics have no gradient and do not decay, so updates leave them alone, and a segment
// may span them.
std::vector<Segment> ModelParameters::segments() const {
  std::vector<Segment> all;
  for (const bool of_weights : {true, false}) {
    for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
      const LayerParameters& where = layers_[layer];
      if (where.frozen) continue;
      const std::size_t first = of_weights ? where.weights : where.biases;
      const std::size_t count =
          convolutions_[layer].out.channels * (of_weights ? convolutions_[layer].filter_size()
                                               : where.batch_norm ? 4
                                                                  : 1);
      if (!all.empty() && all.back().first + all.back().count == first &&
          all.back().rate == rates_[layer] && all.back().decays == of_weights) {
        all.back().count += count;
      } else {
        all.push_back({first, count, rates_[layer], of_weights});
      }
    }
  }
  return all;
}

std::vector<std::size_t> ModelParameters::rolling() const {
  std::vector<std::size_t> places;
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    for (std::size_t i = 2 * convolutions_[layer].out.channels; i < others(layer); ++i)
      places.push_back(layers_[layer].biases + i);
  }
  return places;
}

std::string ModelParameters::structure() const {
  std::string text;
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    const Convolution& c = convolutions_[layer];
    text += fmt::format("{} x {} x {} in {}{}\n", c.out.channels, volume(c.window.size),
                        c.in.channels / c.groups, c.groups,
                        layers_[layer].batch_norm ? ", batch norm" : "");
  }
  return text;
}

void ModelParameters::each_weight(
    std::size_t layer, const std::function<void(std::size_t, std::size_t)>& visit) const {
  const Convolution& c = convolutions_[layer];
  const std::size_t filters = c.out.channels / c.groups, channels = c.in.channels / c.groups,
                    taps = volume(c.window.size);
  std::size_t stored = 0;
  for (std::size_t filter = 0; filter < c.out.channels; ++filter) {
    const std::size_t first =
        layers_[layer].weights + filter / filters * filters * c.filter_size() + filter % filters;
    for (std::size_t channel = 0; channel < channels; ++channel) {
      for (std::size_t tap = 0; tap < taps; ++tap)
        visit(stored++, first + (tap * channels + channel) * filters);
    }
  }
}

std::vector<float> ModelParameters::initial_values(std::uint64_t seed) const {
  std::vector<float> values(size_);
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    float* biases = &values[layers_[layer].biases];
    if (layer < loaded_) {
      const StoredValues stored = weights_.read(layer);
      each_weight(layer,
                  [&](std::size_t from, std::size_t to) { values[to] = stored.weights[from]; });
      std::ranges::copy(stored.others, biases);
      continue;
    }
    // As darknet starts: uniform within √(2 / fan-in), with scales of 1.
    Random random{seed, 'w', layer};
    const double most = std::sqrt(2.0 / static_cast<double>(convolutions_[layer].filter_size()));
    each_weight(layer, [&](std::size_t, std::size_t to) {
      values[to] = static_cast<float>(most * random.centred());
    });
    const std::size_t filters = convolutions_[layer].out.channels;
    for (std::size_t i = 0; i < others(layer); ++i) biases[i] = static_cast<float>(i / filters % 2);
  }
  return values;
}

void ModelParameters::write_weights(OutputFile& file, std::span<const float> values,
                                    std::uint64_t seen) const {
  weights_.write(file, seen, [&](std::size_t layer) {
    const std::span<const float> rest = values.subspan(layers_[layer].biases, others(layer));
    StoredValues stored{
        std::vector<float>(convolutions_[layer].out.channels * convolutions_[layer].filter_size()),
        {rest.begin(), rest.end()}};
    each_weight(layer,
                [&](std::size_t to, std::size_t from) { stored.weights[to] = values[from]; });
    return stored;
  });
}

}  // namespace darkfield
