// Planning a network, and claiming its outputs. network_run.cpp runs it.
#include "net/network.hpp"

#include <set>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/map_files.hpp"
#include "layers/charge_fit.hpp"
#include "layers/fit_results.hpp"
#include "layers/inference.hpp"
#include "layers/report.hpp"
#include "net/graph.hpp"
#include "net/output_name.hpp"
#include "net/resolved_cfg.hpp"

namespace darkfield {

Network::Network(const Job& job, RuntimeSettings settings, bool verify, Profile& profile,
                 Observer& observer)
    : settings_(std::move(settings)), profile_(profile), observer_(observer), verify_(verify) {
  // Every key and join is checked before any file is read.
  std::vector<Options> options;
  options.reserve(job.layers.size());
  for (const auto& [type, section] : job.layers) options.emplace_back(section, type->options);
  const auto inputs = connect_layers(job);
  for (const Options& checked : options)
    std::ranges::copy(checked.all_files(), std::back_inserter(inputs_));

  const Options net = job.net_keys();
  std::ranges::copy(net.all_files(), std::back_inserter(inputs_));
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
  std::ranges::copy(layers_.back().layer->listed_inputs(), std::back_inserter(inputs_));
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

void Network::refuse_inputs(const std::vector<Path>& outputs, const std::vector<Path>& more) const {
  std::error_code ignored;
  if (std::ranges::none_of(
          outputs, [&](const Path& output) { return std::filesystem::exists(output, ignored); }))
    return;
  std::set<Path> taken;
  for (const std::vector<Path>* inputs : {&inputs_, &more}) {
    for (const Path& input : *inputs) {
      if (!is_map_file(input)) taken.insert(std::filesystem::canonical(input, ignored));
    }
  }
  for (const Path& output : outputs) {
    const Path existing = std::filesystem::canonical(output, ignored);
    if (!existing.empty() && taken.contains(existing)) {
      fail<UsageError>("{}: this is an input of the job; write to another name", output.string());
    }
  }
}

void Network::add_output(const Output& output) {
  const bool writes_here = is_first(settings_.ranks);
  if (output.each_image && !writes_here) return;
  refuse_inputs({output.path});
  std::vector<std::string> formats;
  for (auto planned = layers_.rbegin(); planned != layers_.rend(); ++planned) {
    if (output.each_image) {
      if (const auto paths = planned->layer->write_each_image(output)) {
        refuse_inputs(*paths);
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
