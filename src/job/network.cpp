// Planning a network, and claiming its outputs. network_run.cpp runs it.
#include "job/network.hpp"

#include <set>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "fit/charge_fit.hpp"
#include "fit/fit_results.hpp"
#include "job/graph.hpp"
#include "job/output_name.hpp"
#include "job/report.hpp"
#include "job/resolved_cfg.hpp"
#include "nn/inference/inference.hpp"

namespace darkfield {
namespace {

void add_input_files(const Options& options, const OptionTable& table, OutputClaims& claims) {
  for (const Option& option : table) {
    if (option.type == Option::Type::file || option.type == Option::Type::files)
      claims.add_inputs(options.files(option.key), option.updated_in_place);
  }
}

}  // namespace

Network::Network(const Job& job, RuntimeSettings settings, bool verify, Profile& profile,
                 Observer& observer)
    : settings_(std::move(settings)), profile_(profile), observer_(observer), verify_(verify) {
  // Every key and join is checked before any file is read.
  std::vector<Options> options;
  options.reserve(job.layers.size());
  for (const auto& [type, section] : job.layers) options.emplace_back(section, type->options);
  const auto inputs = connect_layers(job);
  for (std::size_t index = 0; index < options.size(); ++index)
    add_input_files(options[index], job.layers[index].type->options, claims_);

  const Options net = job.net_keys();
  add_input_files(net, job.net_table(), claims_);
  if (job.has_model())
    model_ = std::make_unique<Model>(net, job.layers[0].type->joins == Joins::by_type);
  if (job.is_fit) fit_job_ = std::make_shared<FitJob>();

  const Section* first_source = nullptr;
  for (std::size_t index = 0; index < job.layers.size(); ++index) {
    add_layer(job.layers[index], options[index], inputs[index], verify);
    const Value value = layers_.back().layer->value();
    if (const auto* source = std::get_if<const AtomsValue*>(&value)) {
      const Section& section = job.layers[index].section;
      if (first_source != nullptr && (*source)->frames != frames_) {
        section.place.fail("this layer has {}, and the one at {} has {}",
                           counted((*source)->frames, "frame"), first_source->place.text(),
                           frames_);
      }
      first_source = &section;
      frames_ = (*source)->frames;
    }
  }
  if (frames_ > 1) job_ = job;
  if (fit_job_) {
    auto fit = std::make_unique<ChargeFit>(*fit_job_, net, observer);
    fit_ = fit.get();
    layers_.push_back({"fit", "", kFitFormats, "", {layers_.size() - 1}, std::move(fit)});
  }
  if (!model_) return;
  model_output_ = tensor(layers_.size() - 1);
  if (model_output_ == nullptr)
    job.layers.back().section.place.fail("a network must end in a layer that gives a tensor");
  if (job.purpose == Purpose::training) return;
  const ModelWeights& weights = model_->weights;
  if (weights.has_file() && weights.layers_in_file() != weights.layers().size()) {
    const std::optional<Path> trained = find_resolved_cfg(net.file("weights"));
    weights.refuse_size(trained ? "; it was trained with " + trained->string() : "");
  }
  const auto make = model_->molecules ? make_molecule_inference : make_image_inference;
  layers_.push_back({"all",
                     "",
                     model_->molecules ? kMoleculeFormats : kImageFormats,
                     "",
                     {layers_.size() - 1},
                     make(net, *model_, *model_output_, profile, observer)});
  claims_.add_inputs(layers_.back().layer->listed_inputs());
}

void Network::add_layer(const JobLayer& layer, const Options& options,
                        const std::vector<std::size_t>& inputs, bool verify) {
  LayerSetup setup{options,
                   {},
                   observer_,
                   verify,
                   fmt::format("{} {}", layers_.size(), layer.type->name),
                   model_.get(),
                   fit_job_.get()};
  std::vector<std::size_t> from;
  for (const std::size_t input : inputs) {
    setup.inputs.push_back(input == kNetInput ? &model_->input() : layers_[input].layer->value());
    if (input != kNetInput) from.push_back(input);
  }
  const LayerType& type = *layer.type;
  const bool is_batched = model_ && !type.makes_model && !type.is_darknets;
  if (is_batched && type.make_in_model == nullptr)
    options.place().fail("[{}] cannot be part of a network", type.name);
  if (is_batched && !model_->molecules)
    options.place().fail("in a network, [atoms] must be the first layer");
  const Stopwatch watch;
  layers_.push_back({setup.label, type.name, model_ ? "" : type.writes, layer.name(), from,
                     is_batched ? type.make_in_model(setup) : type.make(setup)});
  if (!model_) profile_.add(Profile::Kind::plan, setup.label, watch.seconds());
}

const Tensor* Network::tensor(std::size_t layer) const {
  const Value value = layers_[layer].layer->value();
  return std::holds_alternative<const Tensor*>(value) ? std::get<const Tensor*>(value) : nullptr;
}

void Network::add_output(const Output& output) {
  using Naming = OutputClaims::Naming;
  const bool writes_here = is_first(settings_.ranks);
  if (output.each_image && !writes_here) return;
  if (output.each_frame && !output.each_image) {
    for (std::size_t frame = 0; frame < frames_; ++frame)
      claims_.claim(frame_path(output, frame), Naming::numbered);
  } else if (!output.each_image) {
    claims_.claim(output.path);
  }
  std::vector<std::string> formats;
  for (auto planned = layers_.rbegin(); planned != layers_.rend(); ++planned) {
    if (output.each_image) {
      if (const auto paths = planned->layer->write_each_image(output)) {
        // A list may name an image twice.
        for (const Path& path : std::set(paths->begin(), paths->end()))
          claims_.claim(path, Naming::from_input);
        return;
      }
    } else if (Writer writer = planned->layer->writer(output)) {
      if (writes_here) OutputFile::check_writable(frame_path(output, 0));
      outputs_.push_back({output, std::move(writer)});
      return;
    }
    const std::string writes(planned->writes);
    if (!writes.empty() && std::ranges::count(formats, writes) == 0) formats.push_back(writes);
  }
  fail<UsageError>("{}: this job cannot write this kind of file{}; it writes {}",
                   output.path.string(), output.each_image ? " for each input" : "",
                   formats.empty() ? "nothing" : join(formats, "; "));
}

std::vector<Footprint> Network::footprints() const {
  const BackendInfo cpu = describe_cpu(settings_);
  std::vector<Footprint> all;
  all.reserve(layers_.size());
  for (const PlannedLayer& planned : layers_) all.push_back(planned.layer->footprint(cpu));
  return all;
}

double Network::cpu_seconds() const {
  double cost = 0;
  for (const Footprint& footprint : footprints()) cost += footprint.cost;
  return darkfield::cpu_seconds(cost * static_cast<double>(frames_));
}

void Network::describe(Report& report) const {
  for (const PlannedLayer& planned : layers_) planned.layer->describe(report);
}

void Network::report(Report& report) const {
  const std::string& device = device_name_.empty() ? runtime_->device_name() : device_name_;
  report.json["gpu_index"] = devices_.at(0);
  if (devices_.size() > 1) report.json["gpu_indices"] = devices_;
  report.json["device"] = device;
  report.json["fallback"] = fell_back_ || runtime_->fell_back();
  describe(report);
  report.lines.push_back({"device", device});
  for (const PlannedLayer& planned : layers_) planned.layer->report(report);
}

}  // namespace darkfield
