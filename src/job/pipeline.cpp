#include "job/pipeline.hpp"

#include "base/readable.hpp"

namespace darkfield {

Purpose PipelineKind::review(std::span<const Section> cfg, Purpose asked) const {
  const auto is_stage = [&](const Section& section) {
    return find_section(section.type) != nullptr;
  };
  if (asked == Purpose::training && std::ranges::all_of(cfg.subspan(1), is_stage))
    fail<UsageError>("this job has nothing to learn; use darkfield run");
  return asked;
}

std::unique_ptr<Run> PipelineKind::plan(Job& job, const RunSetup& setup) const {
  return std::make_unique<Pipeline>(job, setup);
}

Pipeline::Pipeline(const Job& job, const RunSetup& setup) : ScheduledRun(job, setup) {
  const Section* source = nullptr;
  for (std::size_t index = 0; index < job.layers.size(); ++index) {
    const JobLayer& layer = job.layers[index];
    const Options options = layer.keys();
    StageSetup own{options, {}, setup.observer, job.request.verify, results_, accumulators_};
    for (const std::size_t input : layer.inputs) own.inputs.push_back(stages_[input]->value());
    for (std::size_t later = index + 1; later < job.layers.size(); ++later) {
      if (std::ranges::count(job.layers[later].inputs, index) > 0)
        own.consumers.push_back({type(later), job.layers[later].keys()});
    }
    const Stopwatch watch;
    const std::optional<std::size_t> frames = stages_.emplace_back(type(index).make(own))->frames();
    setup.profile.add(Profile::Kind::plan, job.label(index), watch.seconds());
    if (!frames) continue;
    if (source != nullptr && *frames != frames_) {
      layer.section.place.fail("this layer has {}, and the one at {} has {}",
                               counted(*frames, "frame"), source->place.text(), frames_);
    }
    source = &layer.section;
    frames_ = *frames;
  }
  results_.allow_frames();
  claim_outputs(frames_);
}

std::vector<PlanRow> Pipeline::footprint() const {
  const BackendInfo cpu = describe_cpu(setup_.settings);
  std::vector<PlanRow> rows;
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    Footprint& all_frames = rows.emplace_back(job_.row(i, stages_[i]->footprint(cpu))).footprint;
    all_frames.cost *= static_cast<double>(frames_);
    if (all_frames.flops) *all_frames.flops *= static_cast<double>(frames_);
  }
  return rows;
}

void Pipeline::describe(Report& report) const {
  for (const auto& stage : stages_) stage->describe(report);
}

void Pipeline::report_results(Report& report) const {
  for (const auto& stage : stages_) stage->report(report);
}

bool Pipeline::any_type(bool StageType::*property) const {
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    if (type(i).*property) return true;
  }
  return false;
}

// Whether whole frames are distributed over devices or ranks. Otherwise each frame's tasks are
// split, which also brings every frame to the rank that writes it.
bool Pipeline::shares_frames() const {
  if (any_type(&StageType::runs_alone)) return false;
  if (ranks() == nullptr) return devices_.size() > 1 && frames_ >= devices_.size();
  return frames_ >= static_cast<std::size_t>(ranks()->count()) && !writes_frames();
}

std::size_t Pipeline::copies() const {
  return ranks() == nullptr && shares_frames() ? devices_.size() + 1 : ScheduledRun::copies();
}

void Pipeline::prepare() {
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    if (type(i).runs_alone) warn_of_unshared_work("layer " + job_.label(i));
    if (runs_here(i)) stages_[i]->prepare();
  }
}

void Pipeline::execute() {
  if (ranks() != nullptr || !shares_frames()) return run_frames();
  timed(seconds_.compute, [&] { share_frames_among_devices(); });
}

void Pipeline::finish() {
  for (const auto& stage : stages_) stage->finish();
}

void Pipeline::forward(std::size_t frame) {
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    if (!runs_here(i)) continue;
    const double spent = timed(job_.layers[i].inputs.empty() ? seconds_.read : seconds_.compute,
                               [&] { stages_[i]->forward(frame, *runtime_); });
    setup_.profile.add(Profile::Kind::layer, job_.label(i), spent);
  }
}

void Pipeline::flush() {
  for (const auto& stage : stages_) timed(seconds_.compute, [&] { stage->flush(*runtime_); });
}

void Pipeline::run_frames() {
  open_runtime();
  Ranks* const sharers = shares_frames() ? ranks() : nullptr;
  const std::size_t step = sharers != nullptr ? sharers->count() : 1;
  for (std::size_t frame = sharers != nullptr ? sharers->rank() : 0; frame < frames_;
       frame += step) {
    const double end = double(std::min(frame + step, frames_)) / frames_;
    runtime_->set_progress_span(double(frame) / frames_, end);
    runtime_->share_among_ranks(sharers == nullptr);
    forward(frame);
    // A writer may run a task of its own, on one rank, which must not move the progress backwards.
    runtime_->share_among_ranks(false);
    runtime_->set_progress_span(end, end);
    timed(seconds_.write, [&] { write(frame); });
  }
  flush();
  if (sharers == nullptr) return;
  timed(seconds_.compute, [&] {
    for (Accumulator* accumulator : accumulators_) accumulator->pool(*sharers);
  });
}

}  // namespace darkfield
