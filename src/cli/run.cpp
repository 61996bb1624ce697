// darkfield run, train and check.
#include <fmt/ranges.h>

#include "app/job_run.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"

namespace darkfield::cli {
namespace {

Job read_job(const Arguments& arguments, Console& console) {
  const Purpose purpose = arguments.command == "train" ? Purpose::training : Purpose::running;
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

// The keys that determine a job's result, which are all but gpu_index.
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

// After a table the summary lines start with #, so that the whole output loads as numbers.
void print_report(const Report& report, bool quiet) {
  if (report.table) fmt::print("{}", printable(report.table(), "\n\t"));
  for (const auto& [label, text, is_result] : report.lines) {
    if (is_result || !quiet)
      fmt::print("{}{:<10} {}\n", report.table ? "# " : "", label, printable(text, "\n"));
  }
}

// The command line's job, loaded and planned.
struct Planned {
  Planned(const Arguments& given, Console& console)
      : profile(given.profile),
        work{read_job(given, console), runtime_settings(given, console), watch, profile, console},
        request(device_request(given, cfg_request(work.job()))) {
    if (given.verify && !work.planned().verifies())
      fail<UsageError>("--verify is for potentials, not networks, fits or contacts");
  }

  Stopwatch watch;
  Profile profile;
  JobRun work;
  DeviceRequest request;
};

// Throws an Error unless `own` is the same on rank 0.
void require_agreement(Ranks& ranks, std::string_view what, const std::string& own) {
  std::string first = own;
  ranks.broadcast_list(0, first);
  if (first != own)
    fail(
        "the ranks are out of step: they differ in {}; DARKFIELD_MPI=0 lets each run a job of its "
        "own",
        what);
}

// Prints the report of a finished job, and returns the exit status.
int print_result(const Planned& planned, const Arguments& arguments, Console& console) {
  Report report;
  report.shows_json = arguments.json;
  planned.work.planned().report(report);
  console.clear_progress();
  if (arguments.ranks != nullptr) {
    report.json["ranks"] = arguments.ranks->count();
    report.lines.push_back({"ranks", readable_count(arguments.ranks->count())});
  }
  if (arguments.json) {
    report.json["seconds"] = planned.work.seconds_json();
    if (arguments.profile) report.json["profile"] = profile_json(planned.profile);
    print_json(report.json);
  } else {
    const std::vector<std::string> written = planned.work.planned().results();
    report.lines.push_back({"time", readable_seconds(planned.watch.seconds())});
    if (!report.table || !written.empty())
      report.lines.push_back(
          {"wrote", written.empty() ? "nothing; -o names an output" : join(written, ", ")});
    print_report(report, arguments.quiet);
  }
  std::fflush(stdout);
  if (arguments.profile) fmt::print(stderr, "{}", format_profile(planned.profile));
  if (!report.shortfall.empty()) throw Error(report.shortfall);
  if (report.unconverged.empty()) return 0;
  console.warn(report.unconverged);
  constexpr int kNotConverged = 3;
  return kNotConverged;
}

}  // namespace

int run_command(const Arguments& arguments, Console& console) {
  Planned planned(arguments, console);
  Ranks* ranks = arguments.ranks;
  if (ranks != nullptr) {
    require_agreement(*ranks, "their keys, files or outputs",
                      settings_text(planned.work.job()) + join(arguments.outputs, "\n"));
    require_agreement(*ranks, "what their inputs hold", plan_text(planned.work.planned()));
  }
  planned.work.run([&](double seconds) {
    const Timed timed(planned.profile, Profile::Kind::setup, "choose a device");
    std::vector<int> devices =
        ranks == nullptr ? select_devices(planned.request, seconds)
                         : std::vector{select_device_for_rank(
                               planned.request, seconds / ranks->count(), ranks->local_rank())};
    Console::catch_signals();
    return devices;
  });
  console.gather_warnings();
  return is_first(ranks) ? print_result(planned, arguments, console) : 0;
}

int check_command(const Arguments& arguments, Console& console) {
  constexpr double kFlopsPerEvaluation = 4;  // an add, a root and a multiply-add
  const Planned planned(arguments, console);
  const std::vector<PlanRow> rows = planned.work.planned().footprint();

  Table table{{"layer", "from", "output", "flops", "memory"}};
  Json layers = Json::array();
  double flops = 0, bytes = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const PlanRow& layer = rows[i];
    const auto& [shape, layer_bytes, cost, known_flops] = layer.footprint;
    const double layer_flops = known_flops.value_or(kFlopsPerEvaluation * cost);
    flops += layer_flops;
    bytes += layer_bytes;
    if (layer.type.empty()) {
      table.push_back({layer.label, "", "", "", readable_bytes(layer_bytes)});
      continue;
    }
    table.push_back({layer.label + (layer.name.empty() ? "" : " (" + layer.name + ")"),
                     fmt::format("{}", fmt::join(layer.inputs, ",")), shape,
                     readable_si(layer_flops), readable_bytes(layer_bytes)});
    layers.push_back({{"index", i},
                      {"type", layer.type},
                      {"name", layer.name},
                      {"from", layer.inputs},
                      {"output", shape},
                      {"flops", layer_flops},
                      {"bytes", std::round(layer_bytes)}});
  }
  table.push_back({"total", "", "", readable_si(flops), readable_bytes(bytes)});
  if (bytes > static_cast<double>(available_memory())) {
    console.warn(fmt::format("this job needs more memory than the {} available",
                             readable_bytes(available_memory())));
  }

  Report report;
  report.json["gpu_index"] = -1;
  report.json["device"] = "none";
  planned.work.planned().describe(report);
  if (arguments.json) {
    report.json.update(Json{{"layers", layers},
                            {"flops", flops},
                            {"bytes", std::round(bytes)},
                            {"seconds", planned.work.seconds_json()}});
    print_json(report.json);
  } else if (!arguments.quiet) {
    fmt::print("{}\n", format_table(table, "<<<>>"));
    print_report(report, false);
  }
  return 0;
}

}  // namespace darkfield::cli
