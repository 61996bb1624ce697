#include "app/load_job.hpp"

#include "app/domains.hpp"
#include "base/text.hpp"
#include "io/maps/map_files.hpp"
#include "io/molecules/molecule_files.hpp"
#include "job/loading.hpp"
#include "job/resolved_cfg.hpp"

namespace darkfield {
namespace {

// Darknet reads the first of a repeated key, and published cfgs rely on that.
bool refuses_repeated_keys(std::string_view section) {
  const SectionType* type = find_section_type(section);
  return type != nullptr && !type->has_stray_keys;
}

void refuse_other_files(const std::string& name) {
  if (is_among(format_extension(name), ".weights .data .names .jpg .png"))
    fail<UsageError>("{}: the cfg comes before the other files", name);
  if (!is_file(name) && format_extension(name) != ".cfg") {
    fail<UsageError>("{} is neither a cfg file nor a bundled job ({}){}", quote(name),
                     join(bundled_jobs(), ", "), suggestion(name, bundled_jobs()));
  }
  if (is_map_file(name))
    fail<UsageError>("the job comes before its files, as in: darkfield run map {}", name);
  if (const MoleculeFile kind = molecule_file_kind(name);
      kind == MoleculeFile::topology || kind == MoleculeFile::structure) {
    fail<UsageError>("the job comes before its files, as in: darkfield run potential {}", name);
  }
}

// Given a map and no charges to sum, the jobs probe and potential can only mean the job map.
bool asks_for_stored_map(const JobRequest& request) {
  if (!is_among(request.name, "probe potential") || is_file(request.name)) return false;
  bool has_map = false;
  for (const std::string& argument : request.arguments) {
    const std::string key = argument.substr(0, argument.find('='));
    if (key != argument && !is_file(argument)) {
      if (is_among(key, "file atoms.file 0.file")) return false;
    } else if (is_map_file(argument)) {
      has_map = true;
    } else if (const MoleculeFile kind = molecule_file_kind(argument);
               kind == MoleculeFile::topology || kind == MoleculeFile::charge_table ||
               kind == MoleculeFile::trajectory) {
      return false;
    }
  }
  return has_map;
}

bool is_net(const Section& section) {
  return section.type == "net" || section.type == "network";
}

const JobKind* choose_kind(const std::string& name, std::span<const Section> cfg) {
  if (cfg.empty()) fail("{}: the cfg is empty; it must start with [net]", name);
  if (!is_net(cfg[0])) cfg[0].place.fail("a cfg must start with [net], not [{}]", cfg[0].type);
  if (cfg.size() == 1) cfg[0].place.fail("no layer follows [net]");
  const std::vector<const JobKind*> kinds = job_kinds();
  return *std::find_if(kinds.rbegin(), kinds.rend(),
                       [&](const JobKind* kind) { return kind->describes(cfg); });
}

const SectionType& type_of(const Section& section, const JobKind& kind) {
  if (is_net(section)) section.place.fail("[net] may stand only at the start");
  if (const SectionType* type = kind.find_section(section.type)) return *type;
  if (find_section_type(section.type) != nullptr)
    section.place.fail("[{}] cannot be part of {}", section.type, kind.noun());
  std::vector<std::string> names;
  for (const JobKind* any : job_kinds()) {
    for (const SectionType* known : any->sections()) names.emplace_back(known->name);
  }
  section.place.fail("there is no section {}{}", quote(section.type),
                     suggestion(section.type, names));
}

// Also sets the job's kind and checkpoint, which must be known before its keys are read.
std::vector<Section> read_job_cfg(Job& job, Observer& observer) {
  const std::string& name = job.request.name;
  const std::optional<std::string_view> bundled = is_file(name) ? std::nullopt : bundled_job(name);
  if (!bundled) refuse_other_files(name);
  std::vector<Section> cfg;
  for (const JobKind* kind : job_kinds()) {
    if (!bundled && cfg.empty()) cfg = kind->stand_in_cfg(job.request);
  }
  if (job.is_saved_cfg = !bundled && is_resolved_cfg(name); job.is_saved_cfg) {
    cfg = read_resolved_cfg(name);
  } else if (cfg.empty()) {
    LineReader reader =
        bundled ? LineReader(*bundled, "cfg/" + name + ".cfg") : LineReader(Path(name));
    cfg = read_cfg(reader, bundled ? Path() : Path(name).parent_path(), observer,
                   refuses_repeated_keys);
  }
  job.kind = choose_kind(name, cfg);
  if (job.request.purpose == Purpose::training) job.result = job.kind->result(job.request);
  if (job.request.resume && !job.result.empty() && path_exists(checkpoint_path(job.result)))
    job.checkpoint = read_checkpoint(checkpoint_path(job.result));
  if (!bundled) return cfg;

  std::vector<Section> saved = checkpoint_cfg(job);
  if (const auto file = saved.empty() ? job.kind->saved_cfg(job.request) : std::nullopt)
    saved = read_resolved_cfg(*file);
  if (saved.empty()) return cfg;
  job.is_saved_cfg = true;
  job.kind = choose_kind(name, saved);
  return saved;
}

}  // namespace

Job load_job(JobRequest request, Observer& observer) {
  if (asks_for_stored_map(request)) request.name = "map";
  Job job{std::move(request)};
  std::vector<Section> cfg = read_job_cfg(job, observer);
  job.purpose = job.kind->review(cfg, job.request.purpose);
  job.net = std::move(cfg[0]);
  job.net.type = "net";
  for (Section& section : std::span(cfg).subspan(1)) {
    const SectionType& type = type_of(section, *job.kind);
    section.type = type.name;
    job.layers.push_back({&type, std::move(section)});
  }
  drop_stray_keys(job, observer);
  fold_arguments(job);
  job.kind->complete(job);
  for (const JobLayer& layer : job.layers) layer.keys();
  connect_layers(job);
  return job;
}

}  // namespace darkfield
