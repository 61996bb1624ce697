#include "nn/training/loss.hpp"

#include <cmath>
#include <numeric>

namespace darkfield {

void Loss::predict(std::span<const float> output, std::span<double> prediction) const {
  std::ranges::copy(output, prediction.begin());
  if (kind != Kind::cross_entropy) return;
  const std::size_t length = output.size() / groups;
  for (std::size_t first = 0; first < output.size(); first += length) {
    const std::span<double> run = prediction.subspan(first, length);
    const double most = std::ranges::max(run);
    double total = 0;
    for (double& value : run) total += value = std::exp((value - most) / temperature);
    for (double& value : run) value /= total;
  }
}

double Loss::value(std::span<const double> prediction, std::span<const float> target) const {
  double sum = 0;
  for (std::size_t i = 0; i < target.size(); ++i) {
    const double apart = std::abs(prediction[i] - target[i]);
    if (kind == Kind::cross_entropy) {
      sum -= target[i] == 0 ? 0 * apart : target[i] * std::log(std::max(prediction[i], 1e-300));
    } else {
      sum += kind == Kind::l1                    ? apart
             : kind == Kind::smooth && apart > 1 ? apart - 0.5
                                                 : apart * apart / 2;
    }
  }
  return scale * sum;
}

void Loss::gradient(std::span<const double> prediction, std::span<const float> target,
                    double weight, std::span<float> gradient) const {
  const std::size_t length = target.size() / groups;
  for (std::size_t first = 0; first < target.size(); first += length) {
    const double total = std::accumulate(&target[first], &target[first] + length, 0.0);
    for (std::size_t i = first; i < first + length; ++i) {
      double slope = prediction[i] - target[i];
      if (kind == Kind::cross_entropy) slope = (prediction[i] * total - target[i]) / temperature;
      if (kind == Kind::smooth) slope = std::clamp(slope, -1.0, 1.0);
      if (kind == Kind::l1 && slope != 0) slope = std::copysign(1.0, slope);
      // Flushed to zero: so small a gradient changes no weight, and would lead to slow denormals.
      gradient[i] = std::abs(slope) < 1e-15 ? 0 : static_cast<float>(weight * scale * slope);
    }
  }
}

void Scores::add(const Loss& loss, std::span<const double> prediction,
                 std::span<const float> target) {
  samples += 1;
  losses += loss.value(prediction, target);
  const std::size_t length = target.size() / loss.groups;
  for (std::size_t first = 0; first < target.size(); first += length) {
    const auto best = [&](const auto* run) { return std::max_element(run, run + length) - run; };
    choices += 1;
    right += best(&prediction[first]) == best(&target[first]) ? 1 : 0;
  }
  for (std::size_t k = 0; k < target.size(); ++k) {
    values += 1;
    squares += std::pow(prediction[k] - target[k], 2);
    distances += std::abs(prediction[k] - target[k]);
  }
}

Loss read_loss(const Job& job, const Model& model) {
  std::size_t last = job.layers.size() - 1;
  for (std::size_t index = 0; index <= last; ++index) {
    const Section& section = job.layers[index].section;
    if (model.layer(index).tensor.value_or(Tensor{}).is_head)
      section.place.fail("[{}] is a detection head, which Darkfield can run but not train",
                         section.type);
    if (section.type == "cost" && index < last)
      section.place.fail("training takes one [cost], as the last layer");
  }
  const auto is = [&](std::size_t index, std::string_view type) {
    return job.layers[index].section.type == type;
  };
  if (!is(last, "cost") && !is(last, "softmax"))
    job.layers[last].section.place.fail(
        "training needs a loss: end the cfg with [softmax] for classes, or [cost] for numbers");

  Loss loss{.node = model.layer(last).tensor.value().node};
  const bool has_cost = is(last, "cost");
  if (has_cost) {
    const Options cost = job.layers[last].keys();
    if (cost.choice("type") > static_cast<std::size_t>(Loss::Kind::l1))
      cost.place("type").fail("type={} is a feature of darknet that Darkfield cannot train",
                              cost.text("type"));
    loss.kind = static_cast<Loss::Kind>(cost.choice("type"));
    loss.scale = cost.real("scale");
    if (last == 0 || !is(--last, "softmax")) return loss;
  }
  // Darknet's older classifiers end in [softmax] and [cost], and mean cross-entropy by that.
  const Options softmax = job.layers[last].keys();
  if (softmax.flag("noloss") && has_cost) return loss;
  if (softmax.flag("noloss")) softmax.place("noloss").fail("noloss=1 needs a [cost] after it");
  return {Loss::Kind::cross_entropy, loss.scale, model.graph()[loss.node].inputs[0],
          static_cast<std::size_t>(softmax.integer("groups")), softmax.real("temperature")};
}

}  // namespace darkfield
