// Dispatches a command, and turns every failure into a message and an exit status.
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <utility>

#include "base/embedded.hpp"
#include "base/threads.hpp"
#include "cli/commands.hpp"
#include "cli/mpi.hpp"

namespace darkfield::cli {
namespace {

constexpr int kFailed = 1, kWrongUsage = 2;

struct Command {
  std::string_view name;
  int (*run)(const Arguments&, Console&);
};
constexpr Command kCommands[] = {{"run", run_command},           {"train", run_command},
                                 {"check", check_command},       {"devices", devices_command},
                                 {"selftest", selftest_command}, {"bench", bench_command},
                                 {"help", help_command}};

// Ranks that are not bound to cores of their own would each start a thread for every core.
void share_cores(const Ranks& ranks) {
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return;
  const int fair = static_cast<int>(std::thread::hardware_concurrency()) / ranks.local_count();
  set_thread_count(std::clamp(fair, 1, thread_count()));
}

int dispatch(Arguments arguments, const Launch& launch, Console& console) {
  const bool is_shared = (arguments.command == "run" || arguments.command == "train") &&
                         !arguments.version && !arguments.help;
  if (is_shared && !launch.refusal.empty()) throw UsageError(launch.refusal);
  if (!is_shared && !is_first(std::exchange(arguments.ranks, nullptr))) return 0;
  if (arguments.version) {
    fmt::print("darkfield {}\n", version());
    return 0;
  }
  if (arguments.help) {
    arguments.words.clear();
    if (arguments.command == "bench") arguments.words = {"bench"};
    return help_command(arguments, console);
  }
  if (arguments.command.empty()) fail<UsageError>("no command was given; try 'darkfield help'");
  if (arguments.threads > 0) set_thread_count(arguments.threads);
  console.set_quiet(arguments.quiet);

  if (arguments.command.starts_with("detect") || arguments.command == "classifier")
    fail<UsageError>(
        "darknet's {} is written: darkfield run MODEL.cfg MODEL.weights NAMES IMAGE...",
        arguments.command);
  return find_named(kCommands, arguments.command, "command").run(arguments, console);
}

Outcome attempt(int argc, const char* const* argv, const Launch& launch, Console& console) {
  try {
    Arguments arguments = parse_arguments(argc, argv);
    arguments.ranks = launch.world.get();
    const int status = dispatch(std::move(arguments), launch, console);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      fail("cannot write to standard output: {}", std::strerror(errno));
    }
    return {status};
  } catch (const UsageError& error) {
    return {kWrongUsage, error.what()};
  } catch (const std::bad_alloc&) {
    return {kFailed, "out of memory"};
  } catch (const std::exception& error) {
    return {kFailed, error.what()};
  }
}

// Only rank 0 exits with a failure status, since a launcher kills the other ranks when one does.
int guarded_main(int argc, const char* const* argv) {
  Console console;
  const Launch launch = join_launch();
  const std::unique_ptr<World>& world = launch.world;
  if (world) {
    console.join(*world);
    share_cores(*world);
  }
  Outcome outcome = attempt(argc, argv, launch, console);
  if (world) outcome = world->conclude(outcome);
  if (!is_first(world.get())) return 0;
  if (outcome.error) console.error(*outcome.error);
  if (outcome.status == kFailed && !world) Console::raise_caught_signal();
  return outcome.status;
}

}  // namespace
}  // namespace darkfield::cli

int main(int argc, char** argv) {
  return darkfield::cli::guarded_main(argc, argv);
}
