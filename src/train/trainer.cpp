// The loop itself. trainer_files.cpp has its checkpoint and outputs.
#include "train/trainer.hpp"

#include <cmath>

#include "base/memory.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "job/resolved_cfg.hpp"

namespace darkfield {

std::unique_ptr<Run> make_trainer(Job& job, std::unique_ptr<Objective> objective,
                                  const RunSetup& setup) {
  // In a saved cfg optimizer= is no longer an override, so adam=1 would take precedence.
  if (job.net_keys().overridden("optimizer"))
    std::erase_if(job.net.entries, [](const Entry& entry) { return entry.key == "adam"; });
  return std::make_unique<Trainer>(job, std::move(objective), setup);
}

Trainer::Trainer(Job& job, std::unique_ptr<Objective> objective, const RunSetup& setup)
    : request_(job.request),
      settings_(setup.settings),
      claims_(job),
      profile_(setup.profile),
      observer_(setup.observer),
      writes_(is_first(settings_.ranks)),
      net_(job.net_keys()),
      title_(Path(job.net.place.source).stem().string()),
      result_(job.result),
      schedule_(net_),
      optimizer_(net_),
      objective_(std::move(objective)),
      segments_(objective_->segments()),
      log_(schedule_.iterations(), objective_->metrics()) {
  now_.cfg = resolved_cfg(job, objective_->data_summary());
  now_.structure = objective_->structure() + (optimizer_.has_second_moments() ? "adam" : "sgd");
  claims_.add_inputs(objective_->listed_inputs());
  if (writes_ && !result_.empty()) OutputFile::check_writable(checkpoint_path(result_));
  claim_outputs(job.request);
  choose_start(job);
}

// Counts all iterations, so that a resumed run chooses the same device.
std::vector<PlanRow> Trainer::footprint() const {
  Footprint whole = objective_->footprint();
  whole.cost *= static_cast<double>(schedule_.iterations());
  return {{"training", whole}};
}

bool Trainer::share() {
  if (settings_.devices.size() > 1) {
    observer_.warn(fmt::format(
        "training cannot be shared among the devices of one process, so it uses only device {}",
        settings_.devices[0]));
  }
  if (settings_.ranks == nullptr) return true;
  if (!objective_->share_among(*settings_.ranks)) {
    observer_.warn("the work of this job cannot be shared, so it uses only rank 0");
    return writes_;
  }
  sharers_ = settings_.ranks;
  const auto iteration = static_cast<double>(now_.iteration);
  if (sharers_->largest(iteration) != iteration)
    fail("{}: every rank must be able to read the checkpoint", checkpoint_path(result_).string());
  return true;
}

// Ranks stop after the same iteration, whichever of them was asked to.
void Trainer::check_cancelled() const {
  if (sharers_ == nullptr) return observer_.check_cancelled();
  if (sharers_->largest(observer_.cancelled() ? 1 : 0) > 0) throw Cancelled();
}

void Trainer::start() {
  const BackendInfo& info = backend_->info();
  const Footprint footprint = objective_->footprint();
  if (info.gpu_index < 0)
    require_memory(footprint.bytes * (sharers_ != nullptr ? sharers_->local_count() : 1),
                   footprint.shape);
  if (footprint.bytes > static_cast<double>(info.memory_bytes))
    fail("{} has {}, but {} are needed for {}", info.name, readable_bytes(info.memory_bytes),
         readable_bytes(footprint.bytes), footprint.shape);
  // Drop the thread count from the CPU's name, since results do not depend on it.
  const std::string device =
      info.gpu_index < 0 ? info.name.substr(0, info.name.rfind(',')) + ")" : info.name;
  if (!now_.device.empty() && now_.device != device)
    observer_.warn(fmt::format(
        "the checkpoint is from {}, so the last bits will differ from an unbroken run's",
        now_.device));
  now_.device = device;
  if (!saved_at_) {
    now_.values = objective_->initial_values();
    now_.first_moments.resize(now_.values.size());
    now_.second_moments.resize(optimizer_.has_second_moments() ? now_.values.size() : 0);
  }
  State& state = state_.emplace(*backend_);
  state.parameters.values.upload(now_.values);
  state.parameters.gradients.reset(now_.values.size());
  state.first.upload(now_.first_moments);
  state.second.upload(now_.second_moments);
  objective_->bind(*backend_, state.parameters);
}

void Trainer::stop(const std::string& reason) const {
  if (!saved_at_ || !writes_) throw Error(reason);
  fail("{}; {} holds iteration {}, and --resume goes on from there", reason,
       checkpoint_path(result_).string(), *saved_at_);
}

void Trainer::step(bool then_save) {
  const Stopwatch watch;
  const double setup = profile_.seconds(Profile::Kind::setup);
  OptimizerOps& ops = backend_->ops<OptimizerOps>();
  const Parameters& parameters = state_->parameters;
  const std::size_t iteration = now_.iteration + 1;
  double loss = 0, norm = 0;
  do {
    ops.clear(parameters.gradients);
    loss = objective_->add_gradient(now_.iteration);
    norm = std::sqrt(ops.sum_of_squares(parameters.gradients));
  } while (std::isfinite(loss) && !std::isfinite(norm) && objective_->can_retry());
  if (!std::isfinite(loss) || !std::isfinite(norm)) {
    write_outputs(true);
    stop(fmt::format("the {} is NaN or infinite at iteration {}: try {}",
                     std::isfinite(loss) ? "gradient" : "loss", iteration, objective_->advice()));
  }
  const double writing = profile_.seconds(Profile::Kind::write);
  if (then_save) {
    save();
    write_outputs(true);
    saving_seconds_ = profile_.seconds(Profile::Kind::write) - writing;
    step_seconds_ -= saving_seconds_;
  }
  const double rate = schedule_.rate(iteration);
  for (const Segment& segment : segments_)
    ops.update(optimizer_.update(iteration, rate, norm, segment), segment.first, segment.count,
               parameters, state_->first, state_->second);
  now_.iteration = iteration;
  log_.add(iteration, rate, loss);
  if (request_.after_step) request_.after_step(iteration, loss, rate);
  step_seconds_ += watch.seconds() - (profile_.seconds(Profile::Kind::setup) - setup);
  observer_.status(
      fmt::format("iteration {}  loss {:.4g}  rate {:.3g}", iteration, log_.recent_loss(), rate));
  observer_.progress("training",
                     static_cast<double>(iteration) / static_cast<double>(schedule_.iterations()));
}

void Trainer::validate() {
  const std::vector<std::string> names = objective_->metrics();
  if (names.empty() || !writes_) return;
  scores_ = objective_->validate();
  log_.add_validation(scores_);
  std::string line =
      fmt::format("iteration {}  loss {:.4g}  validation:", now_.iteration, log_.recent_loss());
  for (std::size_t k = 0; k < names.size(); ++k)
    line += fmt::format("  {} {:.4f}", names[k], scores_[k]);
  if (now_.iteration < schedule_.iterations()) observer_.note(line);
}

void Trainer::fetch() {
  state_->parameters.values.download(now_.values);
  state_->first.download(now_.first_moments);
  state_->second.download(now_.second_moments);
  now_.log = log_.save();
  constexpr float kDiverged = 1e15F;  // far beyond any weight of a healthy run
  // NaN fails the test too.
  const bool sound = largest_magnitude(now_.values) <= kDiverged &&
                     std::isfinite(largest_magnitude(now_.first_moments)) &&
                     std::isfinite(largest_magnitude(now_.second_moments));
  if (!sound)
    stop(fmt::format(
        "the weights are huge or NaN after iteration {}: try a lower learning_rate, or clip_norm",
        now_.iteration));
}

void Trainer::loop() {
  constexpr double kLeastPause = 5, kMostShare = 0.02;
  const std::size_t last = schedule_.iterations();
  const std::size_t valid_every =
      net_.given("valid_every")
          ? net_.integer("valid_every")
          : std::max({last / 10, std::size_t{100}, 10 * objective_->validation_cost()});
  const std::size_t save_every =
      net_.given("checkpoint_every") ? net_.integer("checkpoint_every") : 0;
  Stopwatch since_saving;
  // Validation comes first, so that one that was interrupted is done again.
  while (now_.iteration < last) {
    if (now_.iteration > 0 && now_.iteration % valid_every == 0) validate();
    check_cancelled();
    const bool is_due = save_every > 0 ? now_.iteration % save_every == 0
                                       : since_saving.seconds() >=
                                             std::max(kLeastPause, saving_seconds_ / kMostShare);
    const bool saves = writes_ && is_due && now_.iteration > first_iteration_;
    if (saves) fetch();
    step(saves);
    if (saves) since_saving = {};
  }
  fetch();
  save();
  validate();
}

Run::Seconds Trainer::run() {
  const Stopwatch watch;
  const double setup = profile_.seconds(Profile::Kind::setup);
  if (!share()) return {};
  if (now_.iteration < schedule_.iterations()) objective_->check_data();
  try {
    backend_ = open_backend(settings_.devices[0], settings_, profile_);
    start();
    keep_earlier_checkpoint();
    loop();
    write_outputs(false);
  } catch (const Cancelled&) {
    if (now_.iteration == 0) throw;
    fetch();
    save();
    write_outputs(true);
    stop("interrupted");
  } catch (const DeviceError& error) {
    stop(fmt::format("the device failed, and -nogpu would use the CPU: {}", error.what()));
  }
  Seconds seconds{.setup = profile_.seconds(Profile::Kind::setup) - setup,
                  .write = profile_.seconds(Profile::Kind::write)};
  seconds.compute = watch.seconds() - seconds.setup - seconds.write;
  return seconds;
}

void Trainer::report(Report& report) const {
  report.json["gpu_index"] = backend_->info().gpu_index;
  report.json["device"] = backend_->info().name;
  report.lines.push_back({"device", backend_->info().name});
  objective_->report(report, now_.values);
  report.json["iterations"] = now_.iteration;
  report.json["loss"] = log_.recent_loss();
  std::string pace;
  if (now_.iteration > first_iteration_) {
    const double each = step_seconds_ / static_cast<double>(now_.iteration - first_iteration_);
    report.json["iteration_seconds"] = each;
    pace = fmt::format(", {} each", readable_seconds(each));
  }
  report.lines.push_back({"iterations", readable_count(now_.iteration) + pace});
  if (now_.iteration > 0)
    report.lines.push_back({"loss", fmt::format("{:.5g}", log_.recent_loss()), true});
  const std::vector<std::string> names = objective_->metrics();
  std::vector<std::string> words;
  for (std::size_t k = 0; k < names.size(); ++k) {
    report.json["valid"][names[k]] = scores_[k];
    words.push_back(fmt::format("{} {:.4f}", names[k], scores_[k]));
  }
  if (!words.empty()) report.lines.push_back({"valid", join(words, ", "), true});
}

}  // namespace darkfield
