// The files of a training run: its checkpoint and its outputs.
#include <list>

#include "base/earlier_files.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "layers/class_names.hpp"
#include "net/resolved_cfg.hpp"
#include "train/trainer.hpp"

namespace darkfield {
namespace {

// What follows `start` on the line of a resolved cfg that begins with it.
std::string_view rest_of_line(std::string_view cfg, std::string_view start) {
  for (const std::string_view line : split(cfg, '\n')) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return {};
}

// The trained outputs would be pulled towards other classes than they have learned. Samples may
// come and go, but the same count with other labels means that those were renumbered.
void require_same_classes(std::string_view then, std::string_view now, const std::string& name) {
  constexpr std::string_view kAdvice =
      "restore them, or without --resume fine-tune from the weights";
  if (const auto moved = moved_class(parse_class_names(rest_of_line(then, "class_names=")),
                                     parse_class_names(rest_of_line(now, "class_names="))))
    fail("{}: the classes have moved: {}; {}", name, *moved, kAdvice);
  const auto before = split(rest_of_line(then, "# data="), ' '),
             after = split(rest_of_line(now, "# data="), ' ');
  if (before.front() == after.front() && before.back() != after.back())
    fail("{}: the samples have other labels than in that run; {}", name, kAdvice);
}

}  // namespace

Path checkpoint_path(const Path& result) {
  return Path(result).replace_extension(".checkpoint");
}

void Trainer::add_output(const Output& output, Earlier earlier) {
  if (!writes_) return;
  const std::string extension = format_extension(output.path);
  ValuesWriter writer = output.deviation || output.each_frame || output.each_image
                            ? nullptr
                            : objective_->writer(output);
  const bool is_log = !writer;
  if (is_log && extension == ".csv")
    writer = [this](OutputFile& file, auto, auto) { log_.write_csv(file); };
  if (is_log && extension == ".png")
    writer = [this](OutputFile& file, auto, auto) { log_.write_plot(file, title_); };
  if (!writer) {
    fail<UsageError>(
        "{}: training cannot write this kind of file; it writes {}, the log as .csv and the loss "
        "as .png",
        output.path.string(), objective_->formats());
  }
  claims_.claim(output.path);
  OutputFile::check_writable(output.path);
  outputs_.push_back({output.path, std::move(writer), is_log, earlier});
  if (extension != ".weights") return;
  const Path cfg = resolved_cfg_path(output.path);
  OutputFile::check_writable(cfg);
  outputs_.push_back(
      {cfg, [this](OutputFile& file, auto, auto) { file.write(now_.cfg); }, false, earlier});
}

void Trainer::resume(Checkpoint checkpoint) {
  const std::string name = checkpoint_path(result_).string();
  const std::size_t size = objective_->size();
  if (checkpoint.structure != now_.structure)
    fail(
        "{}: the checkpoint is of other layers or another optimiser; leave out --resume to start "
        "again",
        name);
  if (checkpoint.values.size() != size || checkpoint.first_moments.size() != size ||
      checkpoint.second_moments.size() != (optimizer_.has_second_moments() ? size : 0) ||
      !log_.restore(checkpoint.log)) {
    fail("{}: the checkpoint is damaged: its arrays have the wrong sizes", name);
  }
  require_same_classes(checkpoint.cfg, now_.cfg, name);
  if (const auto keys = differing_keys(checkpoint.cfg, now_.cfg); !keys.empty())
    observer_.warn(
        fmt::format("{}: the run goes on with other values of {}", name, join(keys, ", ")));
  if (schedule_.iterations() >= checkpoint.iteration) checkpoint.cfg = now_.cfg;
  now_ = std::move(checkpoint);
  saved_at_ = first_iteration_ = now_.iteration;
  observer_.note(fmt::format("resuming after iteration {}", readable_count(now_.iteration)));
}

void Trainer::keep_earlier(const Path& path) {
  if (const Path aside = set_aside(follow_links(path)); !aside.empty())
    observer_.note(fmt::format("the earlier {} is kept as {}", path.string(), aside.string()));
}

void Trainer::save() {
  if (!writes_ || result_.empty() || saved_at_ == now_.iteration) return;
  const Timed timed(profile_, Profile::Kind::write, "checkpoint");
  OutputFile file(checkpoint_path(result_));
  write_checkpoint(file, now_);
  file.commit();
  saved_at_ = now_.iteration;
}

// Every file is written before any is renamed, so that a failure leaves the old set whole.
void Trainer::write_outputs(bool logs_only) {
  std::list<OutputFile> files;
  for (const auto& [path, writer, is_log, earlier] : outputs_) {
    if (logs_only && !is_log) continue;
    const Timed timed(profile_, Profile::Kind::write, path.native());
    writer(files.emplace_back(path), now_.values, now_.iteration);
    files.back().finish();
  }
  for (const Claimed& output : outputs_) {
    if (!logs_only && output.earlier == Earlier::set_aside) keep_earlier(output.path);
  }
  for (OutputFile& file : files) file.commit();
}

std::vector<std::string> Trainer::written() const {
  std::vector<std::string> names;
  names.reserve(outputs_.size() + 1);
  for (const Claimed& output : outputs_) names.push_back(output.path.string());
  if (saved_at_) names.push_back(checkpoint_path(result_).string());
  return names;
}

}  // namespace darkfield
