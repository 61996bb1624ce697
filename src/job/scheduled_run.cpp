#include "job/scheduled_run.hpp"

#include <list>
#include <set>

#include "base/memory.hpp"

namespace darkfield {

void ScheduledRun::claim_outputs(std::size_t frames) {
  using Naming = OutputClaims::Naming;
  for (const std::string& name : job_.request.outputs) {
    const Output output = parse_output(name);
    if (output.each_input) {
      if (!is_first(ranks())) continue;
      const std::vector<Path> paths = results_.open_each(output);
      // A list may name an input twice.
      for (const Path& path : std::set(paths.begin(), paths.end()))
        claims_.claim(path, Naming::from_input);
      continue;
    }
    for (std::size_t frame = 0; frame < (output.each_frame ? frames : 1); ++frame)
      claims_.claim(frame_path(output, frame),
                    output.each_frame ? Naming::numbered : Naming::whole);
    outputs_.emplace_back(output, results_.open(output));
    if (is_first(ranks())) OutputFile::check_writable(frame_path(output, 0));
  }
}

void ScheduledRun::claim_output(const Path& path, Writer writer) {
  claims_.claim(path);
  if (is_first(ranks())) OutputFile::check_writable(path);
  outputs_.emplace_back(Output{path}, std::move(writer));
  own_outputs_.push_back(path.string());
}

std::vector<std::string> ScheduledRun::results() const {
  std::vector<std::string> names = own_outputs_;
  names.insert(names.end(), job_.request.outputs.begin(), job_.request.outputs.end());
  return names;
}

bool ScheduledRun::writes_frames() const {
  return std::ranges::any_of(outputs_, [](const auto& output) { return output.first.each_frame; });
}

// Every file is written before any is renamed, so that a failure leaves the old set whole.
void ScheduledRun::write(std::optional<std::size_t> frame) {
  if (!is_first(ranks())) return;
  std::list<OutputFile> files;
  for (const auto& [output, writer] : outputs_) {
    if (output.each_frame != frame.has_value()) continue;
    const Timed timing(setup_.profile, Profile::Kind::write, output.path.native());
    const Path path = frame ? frame_path(output, *frame) : output.path;
    writer(files.emplace_back(path, &setup_.observer), *runtime_);
    files.back().finish();
  }
  setup_.observer.check_cancelled();
  for (OutputFile& file : files) file.commit();
}

void ScheduledRun::open_runtime() {
  timed(seconds_.setup, [&] {
    runtime_ =
        std::make_unique<Runtime>(devices_, setup_.settings, setup_.profile, setup_.observer);
  });
}

void ScheduledRun::warn_of_unshared_work(std::string_view work) const {
  if (ranks() == nullptr && devices_.size() == 1) return;
  setup_.observer.warn(
      fmt::format("the work of {} cannot be shared, so it uses only {}", work,
                  ranks() != nullptr ? "rank 0" : fmt::format("device {}", devices_[0])));
}

double ScheduledRun::timed(double& total, const std::function<void()>& step) {
  const double setup_before = setup_.profile.seconds(Profile::Kind::setup);
  const Stopwatch watch;
  step();
  const double setup = setup_.profile.seconds(Profile::Kind::setup) - setup_before;
  seconds_.setup += setup;
  total += watch.seconds() - setup;
  return watch.seconds() - setup;
}

Run::Seconds ScheduledRun::run() {
  devices_ = setup_.settings.devices;
  const std::vector<PlanRow> rows = footprint();
  double bytes = 0;
  for (const PlanRow& row : rows) bytes += row.footprint.bytes;
  const auto largest =
      std::ranges::max_element(rows, {}, [](const PlanRow& row) { return row.footprint.bytes; });
  require_memory(bytes * static_cast<double>(copies()),
                 fmt::format("this job ({})", largest->footprint.shape));

  timed(seconds_.read, [&] { prepare(); });
  execute();
  if (ranks() != nullptr)
    timed(seconds_.compute,
          [&] { fell_back_ = ranks()->largest(runtime_->fell_back() ? 1 : 0) > 0; });
  if (!is_first(ranks())) return seconds_;
  timed(seconds_.compute, [&] { finish(); });
  timed(seconds_.write, [&] { write(std::nullopt); });
  return seconds_;
}

void ScheduledRun::report(Report& report) const {
  const std::string& device = device_name_.empty() ? runtime_->device_name() : device_name_;
  report.json["gpu_index"] = devices_.at(0);
  if (devices_.size() > 1) report.json["gpu_indices"] = devices_;
  report.json["device"] = device;
  report.json["fallback"] = fell_back_ || runtime_->fell_back();
  describe(report);
  report.lines.push_back({"device", device});
  report_results(report);
}

}  // namespace darkfield
