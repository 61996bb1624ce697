// darkfield help, generated from the option tables. docs/reference.md is its output too.
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "device/selftest.hpp"
#include "fit/charge_fit.hpp"
#include "job/benchmark.hpp"
#include "nn/net_options.hpp"

namespace darkfield::cli {
namespace {

constexpr std::string_view kUsage = R"(Usage:
  darkfield run   JOB [FILE...] [KEY=VALUE...] [-o OUT]...   run a job
  darkfield train JOB [FILE...] [KEY=VALUE...] [-o OUT]...   learn its weights or charges
  darkfield check JOB [FILE...] [KEY=VALUE...]               its layers, shapes, flops and memory
  darkfield devices [-v]                                     the OpenCL devices
  darkfield selftest [NAME...]                               check each operator on this device
  darkfield bench [NAME...] [PROTEIN.pqr]                    time this machine
  darkfield help [SECTION | JOB | tuning | selftest | bench | reference]

JOB is a cfg file, a bundled job or an APBS deck. Each FILE goes to the layer that reads its kind.
KEY=VALUE sets a key of the cfg; write SECTION.KEY, NAME.KEY or INDEX.KEY where several have it.

Options:
  -o OUT              write OUT, in the format of its extension; may be repeated
                      std:OUT is the standard deviation over frames; %04d in OUT, a file a frame;
                      %s in OUT, a file an image or a problem
  -i N                use row N of 'darkfield devices'; the default is auto
  -i N,M or -i all    share the work among several devices
  -nogpu              use the native CPU, and make no OpenCL call
  --threads N         CPU threads; the default is all
  --json              print one JSON object
  --resume            train on from the checkpoint beside the weights
  --verify            measure the error against float64, and print it
  --profile           time each layer, kernel and transfer
  --tune KEY=VALUE    override the device's tuning; may be repeated
  --dump-kernels DIR  save each built kernel there (PTX on NVIDIA)
  -q                  no progress or summary
  --version

Examples:
  darkfield run potential protein.pqr spacing=0.5 -o protein.dx -o protein.png
  darkfield run yolov4-tiny.cfg yolov4-tiny.weights coco.names dog.jpg -o boxes.png
  darkfield train resp ligand.esp -o ligand.mol2
  darkfield train hydration train=train.csv valid=test.csv -o hydration.weights
)";

struct Topic {
  std::string name;
  std::string summary;
  const OptionTable& options;
};

// The section types of every kind of job but fits, each name once.
std::vector<const SectionType*> listed_sections() {
  std::vector<const SectionType*> listed;
  for (const JobKind* kind : job_kinds()) {
    for (const SectionType* type : kind->sections()) {
      if (kind != &fit_kind() && find_section_type(type->name) == type) listed.push_back(type);
    }
  }
  return listed;
}

std::vector<Topic> section_topics() {
  static const OptionTable net = [] {
    OptionTable table = model_net_options(Purpose::training);
    for (Option& option : table) {
      if (option.key == "input")
        option = *find_option(model_net_options(Purpose::running), "input");
      if (option.key == "optimizer")
        option = *find_option(fit_kind().net_options(Purpose::training), "optimizer");
    }
    return table;
  }();
  std::vector<Topic> topics{{"net",
                             "Starts every cfg. Outside a network, it has only gpu_index and the "
                             "keys of the training loop.",
                             net}};
  for (const SectionType* listed : listed_sections()) {
    const SectionType& type = *listed;
    const std::vector<std::string> inputs(type.inputs.begin(), type.inputs.end());
    std::string summary =
        fmt::format("{} It {}gives {}.", type.summary,
                    inputs.empty() ? "" : "takes " + join(inputs, " and ") + ", and ", type.output);
    if (type.joins != Joins::by_type) summary = type.summary;
    if (!type.alias.empty()) summary += fmt::format(" Also [{}].", type.alias);
    if (!type.writes.empty()) summary += fmt::format(" It writes {}.", type.writes);
    topics.push_back({std::string(type.name), summary, type.options});
  }
  return topics;
}

std::vector<Topic> fit_topics() {
  std::vector<Topic> topics;
  for (const SectionType* type : fit_kind().sections())
    topics.push_back(
        {std::string(type->name), "In a fit. " + std::string(type->summary), type->options});
  return topics;
}

// Each line starts with `margin` and ends by column 100.
std::string wrapped(std::string_view text, std::string_view margin) {
  constexpr std::size_t kColumns = 100;
  std::vector<std::string_view> words;
  split_words(text, words);
  std::string result, line;
  for (const std::string_view word : words) {
    if (!line.empty() && line.size() + 1 + word.size() > kColumns)
      result += std::exchange(line, "") + "\n";
    line += line.empty() ? margin : " ";
    line += word;
  }
  return result + line + "\n";
}

bool has_entry(const Option& option) {
  return option.type != Option::Type::ignored && option.type != Option::Type::lacking;
}

// A sentence for each kind of darknet's keys that have no entry of their own.
std::string other_keys(const OptionTable& options) {
  std::string text;
  for (const auto& [type, words] : {std::pair{Option::Type::ignored, "Accepted, with no effect"},
                                    {Option::Type::lacking, "Refused"}}) {
    std::vector<std::string> keys;
    for (const Option& option : options) {
      if (option.type == type) keys.push_back(option.key);
    }
    if (!keys.empty())
      text += fmt::format("{}{}: {}.", text.empty() ? "" : " ", words, join(keys, ", "));
  }
  return text;
}

// `margin` is "# " to print the keys as comments under a job.
void print_options(const OptionTable& options, const std::string& margin) {
  for (const Option& option : options) {
    if (!has_entry(option)) continue;
    const std::string fallback =
        option.fallback.empty() ? "" : fmt::format(" = {}", option.fallback);
    fmt::print("{}  {}{}  ({})\n{}", margin, option.key, fallback, option.allowed(),
               wrapped(option.help, margin + "      "));
  }
}

void print_topic(const Topic& topic, const std::string& margin) {
  fmt::print("{}[{}]\n{}", margin, topic.name, wrapped(topic.summary, margin));
  print_options(topic.options, margin);
  if (const std::string others = other_keys(topic.options); !others.empty())
    fmt::print("{}", wrapped(others, margin));
}

void print_markdown(const OptionTable& options) {
  fmt::print("\n| Key | Default | Values | Meaning |\n|---|---|---|---|\n");
  for (const Option& option : options) {
    if (!has_entry(option)) continue;
    fmt::print("| `{}` | {} | {} | {} |\n", option.key, option.fallback, option.allowed(),
               option.help);
  }
}

void print_reference() {
  fmt::print("# Cfg reference\n\nThis page is the output of `darkfield help reference`.\n");
  for (const Topic& topic : section_topics()) {
    fmt::print("\n## [{}]\n\n{}\n", topic.name, topic.summary);
    print_markdown(topic.options);
    if (const std::string others = other_keys(topic.options); !others.empty())
      fmt::print("\n{}\n", others);
  }
  fmt::print("\n## Fits\n\nA [fit](charges.md) has these sections, in this order.\n");
  for (const Topic& topic : fit_topics()) {
    fmt::print("\n### [{}]\n\n{}\n", topic.name, topic.summary);
    print_markdown(topic.options);
  }
  fmt::print(
      "\n## Tuning\n\nFor `--tune` and tuning files; see [devices.md](devices.md). A default "
      "holds only where `data/tuning.cfg` is silent.\n");
  print_markdown(registry().tuning.options);
}

void print_overview() {
  fmt::print(
      "Darkfield maps the electrostatic potential of molecules and runs and trains networks,\n"
      "on any GPU or on the CPU.\n\n{}\nJobs:\n",
      kUsage);
  for (const std::string& name : bundled_jobs()) {
    // A bundled job opens with a one-line comment that describes it.
    fmt::print("  {:<15} {}\n", name, split(*bundled_job(name), '\n')[0].substr(2));
  }
  fmt::print("\nSections:\n");
  std::vector<const SectionType*> sections = listed_sections();
  sections.push_back(fit_kind().find_section("restraint"));
  for (const SectionType* type : sections) fmt::print("  {:<15} {}\n", type->name, type->summary);
}

}  // namespace

int help_command(const Arguments& arguments, Console& /*console*/) {
  if (arguments.words.empty()) {
    print_overview();
    return 0;
  }
  const std::string& word = arguments.words[0];
  const bool bracketed = word.starts_with('[') && word.ends_with(']');
  const std::string name = lower(bracketed ? word.substr(1, word.size() - 2) : word);
  std::vector<Topic> topics = section_topics();
  for (const Topic& of_fit : fit_topics()) topics.push_back(of_fit);
  const SectionType* type = find_section_type(name);
  const auto topic = std::ranges::find(topics, type != nullptr ? type->name : name, &Topic::name);

  if (const auto job = bundled_job(name); job && !bracketed) {
    fmt::print("{}", *job);
    if (job->find("[restraint]") != std::string_view::npos) print_topic(topics.back(), "# ");
    if (topic == topics.end()) return 0;
    fmt::print("\n");
    print_topic(*topic, "# ");
  } else if (topic != topics.end()) {
    for (const Topic& each : topics) {
      if (each.name == topic->name) print_topic(each, "");
    }
  } else if (name == "tuning") {
    fmt::print(
        "Keys for --tune, and for the [native] and [device] sections of $DARKFIELD_TUNING.\n"
        "'darkfield devices -v' shows each device's values.\n");
    print_options(registry().tuning.options, "");
  } else if (name == "bench") {
    for (const Benchmark& benchmark : registry().benchmarks)
      fmt::print("{:<11} {}\n", benchmark.name, benchmark.summary);
  } else if (name == "selftest") {
    for (const selftest::Check& check : registry().checks) fmt::print("{}\n", check.name);
  } else if (name == "reference") {
    print_reference();
  } else if (is_among(name, "run train check devices help")) {
    print_overview();
  } else {
    std::vector<std::string> names = bundled_jobs();
    for (const Topic& known : topics) names.push_back(known.name);
    names.insert(names.end(), {"tuning", "selftest", "bench", "reference"});
    fail<UsageError>("there is no job or section {}{}", quote(word), suggestion(name, names));
  }
  return 0;
}

}  // namespace darkfield::cli
