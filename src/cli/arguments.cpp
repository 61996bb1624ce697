#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace darkfield::cli {
namespace {

[[noreturn]] void refuse_flag(const CLI::App& app, const std::string& flag) {
  if (flag == "-thresh") fail<UsageError>("darknet's -thresh is written threshold=VALUE");
  if (flag == "-letter_box") fail<UsageError>("darknet's -letter_box is written letter_box=1");
  std::vector<std::string> known{"-nogpu"};
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  const std::string near = suggestion(flag.substr(0, flag.find('=')), known);
  fail<UsageError>(
      "there is no option {}{}", quote(flag),
      near.empty() ? "; keys are written KEY=VALUE, and 'darkfield help' lists the options" : near);
}

}  // namespace

Arguments parse_arguments(int argc, const char* const* argv) {
  Arguments a;
  bool no_gpu = false;
  std::string device;
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  app.add_option("words", a.words);
  app.add_option("-o,--output", a.outputs)->allow_extra_args(false);
  app.add_option("--tune", a.tune)->allow_extra_args(false);
  const CLI::Option* index = app.add_option("-i", device)->take_last();
  app.add_option("--dump-kernels", a.dump_kernels);
  app.add_option("--threads", a.threads)->check(CLI::Range(1, 1024))->take_last();
  app.add_flag("--nogpu", no_gpu);
  app.add_flag("--json", a.json);
  app.add_flag("--profile", a.profile);
  app.add_flag("-q,--quiet", a.quiet);
  app.add_flag("-v,--verbose", a.verbose);
  app.add_flag("--verify", a.verify);
  app.add_flag("--resume", a.resume);
  app.add_flag("-h,--help", a.help);
  app.add_flag("--version", a.version);

  // CLI11 takes the arguments in reverse, and has no one-dash long options like darknet's -nogpu.
  std::vector<std::string> given(std::reverse_iterator(argv + argc),
                                 std::reverse_iterator(argv + 1));
  std::replace(given.begin(), given.end(), std::string("-nogpu"), std::string("--nogpu"));
  try {
    app.parse(given);
  } catch (const CLI::ArgumentMismatch& error) {
    const std::string last = argv[argc - 1];
    const CLI::Option* option = last.starts_with('-') ? app.get_option_no_throw(last) : nullptr;
    if (option != nullptr && option->get_items_expected_min() > 0)
      fail<UsageError>("{} needs a value after it", last);
    throw UsageError(error.what());
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  for (const std::string& extra : app.remaining()) {
    if (extra != "--") refuse_flag(app, extra);
  }

  if (index->count() > 0) a.device = device;
  if (no_gpu) {
    if (a.device && !a.device->starts_with('-'))
      fail<UsageError>("-nogpu and -i {} contradict each other", device);
    a.device = "-1";
  }
  if (!a.words.empty()) {
    a.command = a.words.front();
    a.words.erase(a.words.begin());
  }
  if (is_among(a.command, "devices selftest bench help") &&
      (!a.outputs.empty() || a.verify || a.resume))
    fail<UsageError>(
        "-o, --verify and --resume are for jobs, not for {}; --json > FILE saves its output",
        a.command);
  return a;
}

}  // namespace darkfield::cli
