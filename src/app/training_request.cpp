#include "app/training_request.hpp"

#include "fit/fit_objective.hpp"
#include "job/output_name.hpp"
#include "job/resolved_cfg.hpp"
#include "nn/training/model_objective.hpp"
#include "train/training_options.hpp"

namespace darkfield {
namespace {

// Raises a model's subdivisions until each rank has one. Its resolved cfg then repeats the run.
void subdivide_for_ranks(Job& job, std::size_t ranks, Observer& observer) {
  const Options net = job.net_keys();
  const std::size_t batch = net.given("batch") ? net.integer("batch") : 1;
  std::size_t parts = net.given("subdivisions") ? net.integer("subdivisions") : 1;
  if (batch < ranks) net.place("batch").fail("batch={} is too small for {} ranks", batch, ranks);
  if (parts >= ranks) return;
  for (parts = ranks; batch % parts != 0;) ++parts;
  job.net.set({"subdivisions", {std::to_string(parts)}, job.net.place, {}});
  observer.warn(fmt::format(
      "each rank needs a subdivision, so this trains as one process would with subdivisions={}",
      parts));
}

// In a resolved cfg optimizer= is no longer an override, so adam=1 would come before it.
void drop_overruled_adam(Job& job) {
  if (!job.net_keys().overridden("optimizer")) return;
  std::erase_if(job.net.entries, [](const Entry& entry) { return entry.key == "adam"; });
}

// A random window of a mirrored image is a mirrored random window, so the images can be flipped
// before they reach the network.
void flip_for_crop(Job& job) {
  for (const JobLayer& layer : job.layers) {
    if (layer.section.type != "crop" || !layer.keys().flag("flip")) continue;
    if (&layer != job.layers.data())
      layer.keys().place("flip").fail("[crop] can flip only as the first layer");
    if (!job.net_keys().overridden("flip")) job.net.set(*layer.section.find("flip"));
  }
}

}  // namespace

// What the checkpoint lies beside: the first .weights, or else one named after the job. A fit has
// no weights, so there it is the first output.
Path TrainingRequest::result(bool is_fit) const {
  if (is_fit) return outputs_.empty() ? "" : outputs_[0];
  for (const std::string& output : outputs_) {
    if (format_extension(output) == ".weights") return output;
  }
  return Path(job_).stem().native() + ".weights";
}

std::optional<Checkpoint>& TrainingRequest::checkpoint(bool is_fit) {
  const Path beside = result(is_fit), path = checkpoint_path(beside);
  if (resume_ && !checkpoint_ && !beside.empty() && path_exists(path))
    checkpoint_ = read_checkpoint(path);
  return checkpoint_;
}

JobRequest TrainingRequest::job_request() {
  return {Purpose::training, [this](bool is_fit) {
            const std::optional<Checkpoint>& saved = checkpoint(is_fit);
            if (!saved) return std::vector<Section>();
            LineReader reader(saved->cfg, checkpoint_path(result(is_fit)).string());
            return read_resolved_cfg(reader, {});
          }};
}

std::unique_ptr<Trainer> TrainingRequest::make_trainer(Job& job, Network& network, Profile& profile,
                                                       Observer& observer) {
  ChargeFit* fit = network.fit();
  if (fit != nullptr && fit->by_least_squares()) {
    for (const Option& option : loop_options()) {
      if (option.key != "optimizer")
        job.net_keys().refuse_overrides(option.key, "on least squares; optimizer=adam iterates");
    }
    if (resume_) observer.warn("a least-squares fit keeps no checkpoint, so --resume does nothing");
    return nullptr;
  }
  if (fit == nullptr && !job.has_model())
    fail<UsageError>("this job has nothing to learn; use darkfield run");
  const Path beside = result(job.is_fit);
  if (resume_ && beside.empty()) fail<UsageError>("--resume needs the -o of the first run");
  if (const Ranks* ranks = network.settings().ranks; ranks != nullptr && job.has_model())
    subdivide_for_ranks(job, ranks->count(), observer);
  drop_overruled_adam(job);
  flip_for_crop(job);

  std::unique_ptr<Objective> objective =
      fit != nullptr ? make_fit_objective(*fit, observer)
                     : make_model_objective(job, network, profile, observer);
  auto trainer =
      std::make_unique<Trainer>(job, network, std::move(objective), beside, profile, observer);
  if (fit == nullptr && std::ranges::count(outputs_, beside.native()) == 0)
    trainer->add_output({beside}, Trainer::Earlier::set_aside);
  // Merely writing out a checkpoint must not cost weights that may be better than its own.
  const bool is_idle = job.net_keys().integer("max_batches") == 0;
  for (const std::string& output : outputs_) {
    const bool keeps = is_idle && format_extension(output) == ".weights";
    trainer->add_output(parse_output(output),
                        keeps ? Trainer::Earlier::set_aside : Trainer::Earlier::replaced);
  }
  if (std::optional<Checkpoint>& saved = checkpoint(job.is_fit)) {
    trainer->resume(std::move(*saved));
    return trainer;
  }
  const std::string absent = fmt::format("there is no {}", checkpoint_path(beside).string());
  if (resume_ && is_idle) fail("{}, so there are no trained values to write", absent);
  if (resume_ && path_exists(beside))
    fail("{} to resume from; without --resume, a new run can start from {} or replace it", absent,
         beside.string());
  if (is_idle && path_exists(beside))
    fail("max_batches=0 would write untrained values over {}; --resume takes the checkpoint's",
         beside.string());
  if (resume_) observer.warn(absent + ", so training starts from the beginning");
  return trainer;
}

}  // namespace darkfield
