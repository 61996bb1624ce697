// The files of a training run: its checkpoint and its outputs.
#include <list>

#include "base/earlier_files.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "job/resolved_cfg.hpp"
#include "train/trainer.hpp"

namespace darkfield {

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
  outputs_.push_back({cfg, [this](OutputFile& file, auto, auto) { file.write(now_.cfg); }, false,
                      Earlier::replaced});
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
  objective_->require_same_task(checkpoint.cfg, name);
  if (const auto keys = differing_keys(checkpoint.cfg, now_.cfg); !keys.empty())
    observer_.warn(
        fmt::format("{}: the run goes on with other values of {}", name, join(keys, ", ")));
  if (schedule_.iterations() >= checkpoint.iteration) checkpoint.cfg = now_.cfg;
  now_ = std::move(checkpoint);
  saved_at_ = first_iteration_ = now_.iteration;
  observer_.note(fmt::format("resuming after iteration {}", readable_count(now_.iteration)));
}

// Another run's checkpoint must be neither lost nor taken for this one's.
void Trainer::keep_earlier_checkpoint() {
  const Path path = checkpoint_path(result_), old = path.native() + ".old";
  if (!writes_ || saved_at_ || result_.empty() || !path_exists(path)) return;
  if (path_exists(old)) rename_file(old, free_old_name(path));
  rename_file(path, old);
  observer_.note(fmt::format("the earlier checkpoint is kept as {}", old.string()));
}

// Their saved cfg goes with them, under a name that is found from theirs.
void Trainer::keep_earlier_weights(const OutputFile& next) {
  const Path path = follow_links(next.name()), old = free_old_name(path);
  if (!path_exists(path) || have_same_bytes(path, next.temporary())) return;
  if (const std::optional<Path> cfg = find_resolved_cfg(path)) {
    OutputFile copy(old.native() + ".cfg");
    copy.write(read_text(*cfg));
    copy.commit();
  }
  rename_file(path, old);
  observer_.note(fmt::format("the earlier {} is kept as {}", next.name(), old.string()));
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
  std::vector<const OutputFile*> keeping;
  for (const auto& [path, writer, is_log, earlier] : outputs_) {
    if (logs_only && !is_log) continue;
    const Timed timed(profile_, Profile::Kind::write, path.native());
    writer(files.emplace_back(path), now_.values, now_.iteration);
    files.back().finish();
    if (earlier == Earlier::set_aside) keeping.push_back(&files.back());
  }
  for (const OutputFile* weights : keeping) keep_earlier_weights(*weights);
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
