#include "nn/model.hpp"

#include "base/limits.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "job/resolved_cfg.hpp"
#include "nn/layer.hpp"

namespace darkfield {
namespace {

Shape input_shape(const Options& net) {
  const auto size = [&](std::string_view key) {
    return static_cast<std::size_t>(net.integer(key));
  };
  if (net.given("inputs") && !net.given("width")) return {1, size("inputs")};
  for (const char* key : {"width", "height", "channels"}) {
    if (!net.given(key)) net.place().fail("[net] must give the input's {}", key);
  }
  const bool deep = net.given("depth");
  return {
      1, size("channels"), {deep ? size("depth") : 1, size("height"), size("width")}, deep ? 3 : 2};
}

}  // namespace

std::string readable_shape(const Shape& shape) {
  std::string text = std::to_string(shape.channels);
  for (int a = 3 - shape.axes; a < 3; ++a) text += fmt::format(" x {}", shape.space[a]);
  return text;
}

void report_precision(Report& report, Precision asked, const std::set<Precision>& used) {
  std::vector<std::string> names;
  names.reserve(used.size());
  for (const Precision precision : used) names.emplace_back(name_of(precision));
  report.json["precision"] = join(names, ", ");
  if (asked == Precision::fp32 || used.empty()) return;
  const std::string_view needs = asked == Precision::tf32 ? "NVIDIA's tensor cores"
                                 : asked == Precision::fp16
                                     ? "an OpenCL device, and values within its range"
                                     : "an OpenCL device";
  report.lines.push_back(
      {"precision",
       join(names, " and ") +
           (used == std::set{asked} ? "" : fmt::format("; {} needs {}", name_of(asked), needs))});
}

Model::Model(const Job& job) {
  const Options net = job.net_keys();
  precision_ = static_cast<Precision>(net.choice("precision"));
  const bool takes_molecules = job.layers[0].type->joins == Joins::by_type;
  if (takes_molecules) molecules.emplace();
  const Shape shape = takes_molecules ? Shape{} : input_shape(net);
  input_.tensor = {shape, add({GraphInput(), {}, shape, "input"}), false, {"[net]", net.place()}};
  if (takes_molecules)
    net.refuse_overrides("width height depth channels inputs letter_box center_crop",
                         "on molecules, whose input is the [grid]");
  if (net.given("width")) net.refuse_overrides("inputs", "together with width");
  if (net.overridden("batch")) {
    batch_ = std::max<std::int64_t>(
        net.integer("batch") / (net.overridden("subdivisions") ? net.integer("subdivisions") : 1),
        1);
  }
  if (net.given("weights")) weights.open(net.file("weights"));

  for (const JobLayer& layer : job.layers) {
    const Options options = layer.keys();
    LayerSetup setup{options, {}, layers_.size(), job.label(layers_.size()), *this};
    for (const std::size_t input : layer.inputs)
      setup.inputs.push_back(input == kNetInput ? &input_ : &layers_[input]);
    layers_.push_back(static_cast<const LayerType&>(*layer.type).make(setup));
  }
  if (!layers_.back().tensor)
    job.layers.back().section.place.fail("a network must end in a layer that gives a tensor");
  if (job.purpose == Purpose::running && weights.has_file() &&
      weights.layers_in_file() != weights.layers().size()) {
    const std::optional<Path> trained = find_resolved_cfg(net.file("weights"));
    weights.refuse_size(trained ? "; it was trained with " + trained->string() : "");
  }
}

std::vector<std::size_t> Model::output_nodes() const {
  std::vector<std::size_t> nodes;
  nodes.reserve(heads.size() + 1);
  for (const ModelHead& head : heads) nodes.push_back(head.node);
  if (!output().is_head) nodes.push_back(output().node);
  return nodes;
}

std::size_t Model::add(TensorNode node) {
  const Shape& shape = node.shape;
  if (1.0 * shape.channels * shape.space[0] * shape.space[1] * shape.space[2] >
      limits::kTensorValues) {
    fail("layer {}: a tensor of {} is past the limit of {} values", node.label,
         readable_shape(shape), readable_count(limits::kTensorValues));
  }
  graph_.push_back(std::move(node));
  return graph_.size() - 1;
}

double Model::flops() const {
  double total = 0;
  for (const TensorNode& n : graph_) {
    if (const auto* convolve = n.op.as<Convolve>()) total += convolve->convolution.flops();
  }
  return total;
}

// The memory budget. One sample's tensors, transformed weights, scratch space and the program
// itself (kProgram) stay under a third of the sum of all layers' outputs, except in small networks.
// Each further sample may take the whole sum.
ProgramSettings Model::settings(const TensorPlan& plan, const BackendInfo& backend,
                                std::size_t samples, Precision precision) const {
  constexpr std::size_t kSmall = 96'000'000, kProgram = 88'000'000;
  const std::size_t batch = batch_that_fits(
      plan, backend,
      std::min(samples, batch_.value_or(backend.tuning.of<NetworkTuning>().image_batch)));
  const std::size_t budget = std::max(output_bytes_ / 3, kSmall + kProgram) - kProgram;
  const std::size_t spare =
      budget - std::min(budget, sizeof(float) * plan.floats()) + (batch - 1) * output_bytes_;
  return {batch, precision, std::min(spare, backend.memory_bytes / 4)};
}

}  // namespace darkfield
