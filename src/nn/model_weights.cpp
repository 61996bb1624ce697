#include "nn/model_weights.hpp"

#include <cmath>

#include "base/limits.hpp"
#include "base/memory.hpp"
#include "base/readable.hpp"
#include "base/threads.hpp"
#include "nn/convolution/convolution_ops.hpp"

namespace darkfield {
namespace {

// Values that keep activations near 1, for timing a network that has no weights file.
void fill_synthetic(const StoredLayer& layer, FilterValues& values) {
  const float scale = std::sqrt(3.0F / static_cast<float>(layer.filter_size)) * 0x1p-31F;
  std::uint32_t state = 1;
  for (float& weight : values.weights) {
    state = state * 1664525 + 1013904223;
    weight = scale * static_cast<float>(static_cast<std::int32_t>(state));
  }
  std::ranges::fill(values.bias, 0.1F);
}

}  // namespace

std::size_t ModelWeights::add(StoredLayer layer) {
  if (1.0 * layer.filters * layer.filter_size > limits::kTensorValues) {
    layer.place.fail("this layer has more than the limit of {} weights",
                     readable_count(limits::kTensorValues));
  }
  starts_.push_back(starts_.back() + layer.floats());
  layers_.push_back(std::move(layer));
  return layers_.size() - 1;
}

std::optional<std::size_t> ModelWeights::layers_in_file() const {
  for (std::size_t count = 0; count < starts_.size(); ++count) {
    if (file_->header_bytes() + sizeof(float) * starts_[count] == file_->file_bytes()) return count;
  }
  return std::nullopt;
}

bool ModelWeights::file_holds(std::size_t layers) const {
  return file_->header_bytes() + sizeof(float) * starts_[layers] <= file_->file_bytes();
}

// A convolution of n filters stores n biases, scales, means and variances. Weights have either
// sign, so eight or more positive values where the variances belong are seldom chance.
bool ModelWeights::starts_batch_norm(std::size_t first) const {
  constexpr std::size_t kFewestFilters = 8, kMostFilters = 4096;
  const std::size_t floats = (file_->file_bytes() - file_->header_bytes()) / sizeof(float);
  std::vector<float> values(std::min(floats - first, 4 * kMostFilters));
  file_->read(first, values);
  for (std::size_t n = kFewestFilters; 4 * n <= values.size(); ++n) {
    if (std::ranges::min(std::span(values).subspan(3 * n, n)) > 0) return true;
  }
  return false;
}

bool ModelWeights::file_vouches_for(std::size_t layers) const {
  if (layers == 0 || layers_in_file() || starts_batch_norm(starts_[layers])) return true;
  const std::size_t last = layers_.size() - 1;
  const std::size_t before = file_->header_bytes() + sizeof(float) * starts_[last];
  const std::size_t per_output = sizeof(float) * layers_[last].floats() / layers_[last].filters;
  return layers <= last && file_holds(last) && (file_->file_bytes() - before) % per_output == 0;
}

void ModelWeights::refuse_size(std::string_view advice) const {
  const std::size_t expected = file_->header_bytes() + bytes(), actual = file_->file_bytes();
  std::string where = "the cfg has no layer with weights";
  for (std::size_t i = 0; i < layers_.size() && file_holds(i); ++i) {
    const std::string name =
        fmt::format("layer {} ({})", layers_[i].label, layers_[i].place.text());
    where = file_holds(i + 1)
                ? fmt::format("{} are left after the last, {}", actual - expected, name)
                : "it ends in " + name;
  }
  fail("{}: the weights are too {} for this cfg: expected {} bytes, found {}; {}{}", file_->name(),
       actual < expected ? "short" : "long", expected, actual, where, advice);
}

void ModelWeights::refuse_values(std::size_t index) const {
  fail(
      "{}: layer {} ({}) has weights that are not finite, or a negative variance; the training "
      "diverged, or the file is for another cfg",
      file_->name(), layers_[index].label, layers_[index].place.text());
}

// Batch norm's values come before a convolution's weights, and after a connected layer's.
void ModelWeights::read_into(std::size_t index, std::vector<float>& weights,
                             std::vector<float>& others) const {
  const StoredLayer& layer = layers_[index];
  const std::size_t filters = layer.filters, size = layer.filter_size, first = starts_[index];
  weights.resize(filters * size);
  others.resize(layer.floats() - weights.size());
  const std::span<float> norm = std::span(others).subspan(filters);
  file_->read(first, std::span(others).first(filters));
  file_->read(first + filters + (layer.connected ? weights.size() : 0), norm);
  file_->read(first + filters + (layer.connected ? 0 : norm.size()), weights);
  if (!layer.connected || !file_->transposed()) return;
  transpose(std::vector(weights), size, weights);
}

StoredValues ModelWeights::read(std::size_t index) const {
  StoredValues values;
  read_into(index, values.weights, values.others);
  const auto is_finite = [](float value) { return std::isfinite(value); };
  if (!std::ranges::all_of(values.weights, is_finite) ||
      !std::ranges::all_of(values.others, is_finite))
    refuse_values(index);
  const StoredLayer& layer = layers_[index];
  if (layer.batch_normalize && std::ranges::min(std::span(values.others).last(layer.filters)) < 0)
    refuse_values(index);
  return values;
}

void ModelWeights::load(std::size_t index, FilterValues& values) const {
  const StoredLayer& layer = layers_[index];
  std::vector<float>&weights = values.weights, &bias = values.bias;
  const std::size_t filters = layer.filters, size = layer.filter_size;
  if (!file_) {
    weights.resize(filters * size);
    bias.resize(filters);
    return fill_synthetic(layer, values);
  }
  read_into(index, weights, bias);
  const std::vector<float> norm(bias.begin() + static_cast<std::ptrdiff_t>(filters), bias.end());
  bias.resize(filters);

  float poison = 0;  // stays 0 unless a value is not finite
#pragma omp parallel for reduction(+ : poison) if (weights.size() > kWorthThreads)
  for (std::size_t f = 0; f < filters; ++f) {
    const double scale =
        norm.empty() ? 1 : norm[f] / std::sqrt(norm[2 * filters + f] + Normalization::kEpsilon);
    if (!norm.empty()) bias[f] = static_cast<float>(bias[f] - scale * norm[filters + f]);
    poison += 0 * bias[f];
#pragma omp simd reduction(+ : poison)
    for (std::size_t i = f * size; i < (f + 1) * size; ++i) {
      // Denormal weights, which old models are full of, would slow a CPU a hundredfold.
      const auto scaled = static_cast<float>(weights[i] * scale);
      weights[i] = std::abs(scaled) < 1e-25F ? 0 : scaled;
      poison += 0 * scaled;
    }
  }
  if (poison != 0) refuse_values(index);
}

void ModelWeights::write(OutputFile& file, std::uint64_t seen,
                         const std::function<StoredValues(std::size_t)>& values_of) const {
  write_weights_header(file, seen);
  for (std::size_t index = 0; index < layers_.size(); ++index) {
    const StoredValues values = values_of(index);
    const std::span<const float> others = values.others;
    const std::size_t before = layers_[index].connected ? layers_[index].filters : others.size();
    file.write_array(others.first(before));
    file.write_array<float>(values.weights);
    file.write_array(others.subspan(before));
  }
}

}  // namespace darkfield
