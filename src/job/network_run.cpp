// Running a planned network over its frames, and writing its outputs.
#include <list>

#include "job/network.hpp"
#include "job/output_name.hpp"

namespace darkfield {

// By the CPU's needs, since the CPU must be able to take over.
void Network::check_memory(std::size_t copies) const {
  const std::vector<Footprint> all = footprints();
  double bytes = 0;
  for (const Footprint& footprint : all) bytes += footprint.bytes;
  require_memory(bytes * static_cast<double>(copies),
                 fmt::format("this job ({})", std::ranges::max(all, {}, &Footprint::bytes).shape));
}

// Every file is written before any is renamed, so that a failure leaves the old set whole.
void Network::write(bool each_frame, std::size_t frame) {
  if (!is_first(settings_.ranks)) return;
  std::list<OutputFile> files;
  for (const auto& [output, writer] : outputs_) {
    if (output.each_frame != each_frame) continue;
    const Timed timing(profile_, Profile::Kind::write, output.path.native());
    writer(files.emplace_back(frame_path(output, frame), &observer_), *runtime_);
    files.back().finish();
  }
  observer_.check_cancelled();
  for (OutputFile& file : files) file.commit();
}

bool Network::runs_here(const PlannedLayer& planned) const {
  return is_first(settings_.ranks) || !planned.layer->runs_alone();
}

// If not, each frame's tasks are shared. That also brings each frame to the rank that writes it.
bool Network::shares_frames() const {
  if (std::ranges::any_of(layers_, [](const PlannedLayer& p) { return p.layer->runs_alone(); }))
    return false;
  if (settings_.ranks == nullptr) return devices_.size() > 1 && frames_ >= devices_.size();
  return frames_ >= static_cast<std::size_t>(settings_.ranks->count()) &&
         std::ranges::none_of(outputs_, [](const ClaimedOutput& c) { return c.output.each_frame; });
}

void Network::warn_of_unshared_work() const {
  if (settings_.ranks == nullptr && devices_.size() == 1) return;
  for (const PlannedLayer& planned : layers_) {
    if (!planned.layer->runs_alone()) continue;
    observer_.warn(
        fmt::format("the work of {} cannot be shared, so it uses only {}",
                    planned.type.empty() ? "a fit" : "layer " + planned.label,
                    settings_.ranks != nullptr ? "rank 0" : fmt::format("device {}", devices_[0])));
  }
}

// Adds the time of `step` to `total`, except what a backend spent on opening or building.
double Network::timed(Seconds& seconds, double& total, const std::function<void()>& step) {
  const double setup_before = profile_.seconds(Profile::Kind::setup);
  const Stopwatch watch;
  step();
  const double setup = profile_.seconds(Profile::Kind::setup) - setup_before;
  seconds.setup += setup;
  total += watch.seconds() - setup;
  return watch.seconds() - setup;
}

void Network::forward(std::size_t frame, Seconds& seconds) {
  for (const PlannedLayer& planned : layers_) {
    if (planned.layer->only_plans() || !runs_here(planned)) continue;
    const double spent = timed(seconds, planned.inputs.empty() ? seconds.read : seconds.compute,
                               [&] { planned.layer->forward(frame, *runtime_); });
    profile_.add(Profile::Kind::layer, planned.label, spent);
  }
}

void Network::run_frames(Seconds& seconds) {
  timed(seconds, seconds.setup,
        [&] { runtime_ = std::make_unique<Runtime>(devices_, settings_, profile_, observer_); });
  Ranks* const sharers = shares_frames() ? settings_.ranks : nullptr;
  const std::size_t step = sharers != nullptr ? sharers->count() : 1;
  for (std::size_t frame = sharers != nullptr ? sharers->rank() : 0; frame < frames_;
       frame += step) {
    const double end = double(std::min(frame + step, frames_)) / frames_;
    runtime_->set_progress_span(double(frame) / frames_, end);
    runtime_->share_among_ranks(sharers == nullptr);
    forward(frame, seconds);
    // A picture runs a task of its own, on one rank, which must not send the progress back.
    runtime_->share_among_ranks(false);
    runtime_->set_progress_span(end, end);
    timed(seconds, seconds.write, [&] { write(true, frame); });
  }
  if (settings_.ranks == nullptr) return;
  timed(seconds, seconds.compute, [&] {
    fell_back_ = settings_.ranks->largest(runtime_->fell_back() ? 1 : 0) > 0;
    if (sharers == nullptr) return;
    for (const PlannedLayer& planned : layers_) planned.layer->pool_frames(*sharers);
  });
}

Network::Seconds Network::run() {
  Seconds seconds;
  devices_ = devices_to_use(settings_);
  const bool makes_copies = settings_.ranks == nullptr && shares_frames();
  const std::size_t processes = settings_.ranks != nullptr ? settings_.ranks->local_count() : 1;
  check_memory(makes_copies ? devices_.size() + 1 : processes);
  warn_of_unshared_work();
  timed(seconds, seconds.read, [&] {
    for (const PlannedLayer& planned : layers_) {
      if (runs_here(planned)) planned.layer->prepare();
    }
  });
  if (makes_copies) {
    timed(seconds, seconds.compute, [&] { share_frames_among_devices(); });
  } else {
    run_frames(seconds);
  }
  if (!is_first(settings_.ranks)) return seconds;
  timed(seconds, seconds.compute, [&] {
    for (const PlannedLayer& planned : layers_) planned.layer->finish();
  });
  timed(seconds, seconds.write, [&] { write(false, 0); });
  return seconds;
}

}  // namespace darkfield
