#include "cli/planned.hpp"

#include "base/readable.hpp"
#include "base/text.hpp"
#include "cli/printing.hpp"

namespace darkfield::cli {
namespace {

Job read_job(const Arguments& arguments, Purpose purpose, Console& console) {
  if (arguments.words.empty())
    fail<UsageError>("{} needs a job: a cfg file, or one of {}", arguments.command,
                     join(bundled_jobs(), ", "));
  if (arguments.resume && purpose != Purpose::training) fail<UsageError>("--resume is for train");
  const bool only_checks = arguments.command == "check";
  Job job = load_job({.name = arguments.words[0],
                      .arguments = {arguments.words.begin() + 1, arguments.words.end()},
                      .outputs = arguments.outputs,
                      .purpose = purpose,
                      .only_checks = only_checks,
                      .verify = arguments.verify,
                      .resume = arguments.resume},
                     console);
  if (job.purpose != purpose && !only_checks)
    fail<UsageError>("this job is {}; use darkfield train", job.kind->noun());
  return job;
}

DeviceRequest cfg_request(const Job& job) {
  const Options net = job.net_keys();
  return parse_device_request(net.text("gpu_index"), net.place("gpu_index"));
}

// All that decides a job's result. The device does not.
std::string settings_text(const Job& job) {
  std::vector<std::string> lines;
  for (std::size_t index = 0; index <= job.layers.size(); ++index) {
    const Section& section = index == 0 ? job.net : job.layers[index - 1].section;
    lines.push_back(fmt::format("{} {}", index, section.type));
    for (const Entry& entry : section.entries) {
      if (entry.key != "gpu_index")
        lines.push_back(fmt::format("{} {}={}", index, entry.key, join(entry.values, ",")));
    }
  }
  std::ranges::sort(lines);
  return join(lines, "\n");
}

std::string plan_text(const Run& run) {
  Report planning;
  run.describe(planning);
  std::string text = json_line(planning.json);
  for (const PlanRow& row : run.footprint()) text += row.footprint.shape + "\n";
  return text;
}

}  // namespace

Planned::Planned(const Arguments& given, Purpose purpose, Console& observer)
    : arguments(given),
      console(observer),
      profile(given.profile),
      work{read_job(given, purpose, observer), runtime_settings(given, observer), watch, profile,
           observer},
      request(device_request(given, cfg_request(work.job()))) {
  if (given.verify && !work.planned().verifies())
    fail<UsageError>("--verify is for potentials, not networks, fits or contacts");
}

void Planned::require_agreement(std::string_view what, const std::string& own) const {
  std::string first = own;
  arguments.ranks->broadcast_list(0, first);
  if (first != own)
    fail(
        "the ranks are out of step: they differ in {}; DARKFIELD_MPI=0 lets each run a job of its "
        "own",
        what);
}

std::vector<int> Planned::choose_devices(double cpu_seconds) {
  const Timed timed(profile, Profile::Kind::setup, "choose a device");
  const Ranks* ranks = arguments.ranks;
  std::vector<int> devices = ranks == nullptr
                                 ? select_devices(request, cpu_seconds)
                                 : std::vector{select_device_for_rank(
                                       request, cpu_seconds / ranks->count(), ranks->local_rank())};
  Console::catch_signals();
  return devices;
}

int Planned::run() {
  if (arguments.ranks != nullptr) {
    require_agreement("their keys, files or outputs",
                      settings_text(work.job()) + join(arguments.outputs, "\n"));
    require_agreement("what their inputs hold", plan_text(work.planned()));
  }
  work.run([&](double cpu_seconds) { return choose_devices(cpu_seconds); });
  console.gather_warnings();
  return is_first(arguments.ranks) ? print(work.report()) : 0;
}

int Planned::print(Report report) {
  console.clear_progress();
  if (arguments.ranks != nullptr) {
    report.json["ranks"] = arguments.ranks->count();
    report.lines.push_back({"ranks", readable_count(arguments.ranks->count())});
  }
  if (arguments.json) {
    report.json["seconds"] = work.seconds_json();
    if (arguments.profile) report.json["profile"] = profile_json(profile);
    print_json(report.json);
  } else {
    const std::vector<std::string> written = work.planned().results();
    report.lines.push_back({"time", readable_seconds(watch.seconds())});
    if (!report.table || !written.empty())
      report.lines.push_back(
          {"wrote", written.empty() ? "nothing; -o names an output" : join(written, ", ")});
    print_report(report, arguments.quiet);
  }
  std::fflush(stdout);
  if (arguments.profile) fmt::print(stderr, "{}", format_profile(profile));
  if (!report.shortfall.empty()) throw Error(report.shortfall);
  if (report.unconverged.empty()) return 0;
  console.warn(report.unconverged);
  constexpr int kNotConverged = 3;
  return kNotConverged;
}

// Beside a table the summary is made of comments, so that the whole output loads as numbers.
void print_report(const Report& report, bool quiet) {
  if (report.table) fmt::print("{}", printable(report.table(), "\n\t"));
  for (const auto& [label, text, is_result] : report.lines) {
    if (is_result || !quiet)
      fmt::print("{}{:<10} {}\n", report.table ? "# " : "", label, printable(text, "\n"));
  }
}

}  // namespace darkfield::cli
