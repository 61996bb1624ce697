// The files of a training run: its checkpoint and its outputs.
#include <list>

#include "base/earlier_files.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "job/resolved_cfg.hpp"
#include "train/trainer.hpp"

namespace darkfield {

void Trainer::claim_outputs(const JobRequest& request) {
  const auto add_log = [&](std::string_view extension, const Writer& writer) {
    formats_.add({extension, [this, writer](const Output& /*output*/) {
                    opened_log_ = true;
                    return writer;
                  }});
  };
  add_log(".csv", [this](OutputFile& file, Scheduler&) { log_.write_csv(file); });
  add_log(".png", [this](OutputFile& file, Scheduler&) { log_.write_plot(file, title_); });
  objective_->add_formats(formats_, now_);
  if (!result_.empty() && std::ranges::count(request.outputs, result_.native()) == 0)
    add_output({result_}, Earlier::set_aside);
  // Exporting a checkpoint (max_batches=0) must not overwrite weights that may be better.
  for (const std::string& output : request.outputs) {
    const bool keeps = schedule_.iterations() == 0 && format_extension(output) == ".weights";
    add_output(parse_output(output), keeps ? Earlier::set_aside : Earlier::replaced);
  }
}

void Trainer::add_output(const Output& output, Earlier earlier) {
  if (!writes_) return;
  opened_log_ = false;
  Writer writer = formats_.open(output);
  claims_.claim(output.path);
  OutputFile::check_writable(output.path);
  outputs_.push_back({output.path, std::move(writer), opened_log_, earlier});
  if (format_extension(output.path) != ".weights") return;
  const Path cfg = resolved_cfg_path(output.path);
  OutputFile::check_writable(cfg);
  outputs_.push_back({cfg, [this](OutputFile& file, Scheduler&) { file.write(now_.cfg); }, false,
                      Earlier::replaced});
}

void Trainer::choose_start(Job& job) {
  if (job.checkpoint) return resume(std::move(*job.checkpoint));
  const bool resumes = request_.resume, is_idle = schedule_.iterations() == 0;
  if (resumes && result_.empty()) fail<UsageError>("--resume needs the -o of the first run");
  const std::string absent = fmt::format("there is no {}", checkpoint_path(result_).string());
  if (resumes && is_idle) fail("{}, so there are no trained values to write", absent);
  if (resumes && path_exists(result_))
    fail("{} to resume from; without --resume, a new run can start from {} or replace it", absent,
         result_.string());
  if (is_idle && path_exists(result_))
    fail("max_batches=0 would write untrained values over {}; --resume takes the checkpoint's",
         result_.string());
  if (resumes) observer_.warn(absent + ", so training starts from the beginning");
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

// Renames the existing weights, and copies their saved cfg to match the new name.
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
  OneBackend scheduler(*backend_);
  std::list<OutputFile> files;
  std::vector<const OutputFile*> keeping;
  for (const auto& [path, writer, is_log, earlier] : outputs_) {
    if (logs_only && !is_log) continue;
    const Timed timed(profile_, Profile::Kind::write, path.native());
    writer(files.emplace_back(path), scheduler);
    files.back().finish();
    if (earlier == Earlier::set_aside) keeping.push_back(&files.back());
  }
  for (const OutputFile* weights : keeping) keep_earlier_weights(*weights);
  for (OutputFile& file : files) file.commit();
}

std::vector<std::string> Trainer::results() const {
  std::vector<std::string> names;
  names.reserve(outputs_.size() + 1);
  for (const Claimed& output : outputs_) names.push_back(output.path.string());
  if (saved_at_) names.push_back(checkpoint_path(result_).string());
  return names;
}

}  // namespace darkfield
