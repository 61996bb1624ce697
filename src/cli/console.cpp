#include "cli/console.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <set>

#include "base/output_file.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"

namespace darkfield::cli {
namespace {

constexpr double kFirstDrawing = 1;  // seconds; shorter work shows no bar
std::atomic<int> caught_signal = 0;

// Nothing useful can be done if standard error fails.
void print(const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void end_by_signal(int number) {
  remove_temporaries();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

// A second signal ends the process only if it is SIGINT, since `timeout` and a closing terminal
// send theirs twice.
void on_signal(int number) {
  int none = 0;
  if (!caught_signal.compare_exchange_strong(none, number) && number == SIGINT)
    end_by_signal(number);
}

void handle(std::initializer_list<int> numbers, void (*handler)(int)) {
  for (const int number : numbers) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // as under nohup
    action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    sigfillset(&action.sa_mask);
    sigaction(number, &action, nullptr);
  }
}

}  // namespace

Console::Console() : terminal_(isatty(STDERR_FILENO) != 0) {
  // An output file would reuse a closed standard descriptor, and receive whatever is printed.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  handle({SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGQUIT, SIGUSR1, SIGUSR2, SIGXCPU}, end_by_signal);
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size is then an error from write
}

void Console::erase_bar() {
  if (bar_shown_) print("\r\033[K");
  bar_shown_ = false;
}

void Console::clear_progress() {
  const std::lock_guard lock(mutex_);
  erase_bar();
  activity_.clear();
}

void Console::warn(const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (ranks_ != nullptr) warnings_.push_back(message);
  if (!is_first(ranks_)) return;
  erase_bar();
  print(fmt::format("darkfield: warning: {}\n", printable(message, "\n\t")));
}

void Console::gather_warnings() {
  if (ranks_ == nullptr) return;
  std::set<std::string> known;
  std::string own;
  {
    const std::lock_guard lock(mutex_);
    known.insert(warnings_.begin(), warnings_.end());
    for (const std::string& warning : warnings_) own += warning + '\0';
  }
  for (int owner = 1; owner < ranks_->count(); ++owner) {
    std::string all = own;
    ranks_->broadcast_list(owner, all);
    for (const std::string_view warning : split(all, '\0')) {
      if (!warning.empty() && known.emplace(warning).second)
        warn(fmt::format("rank {}: {}", owner, warning));
    }
  }
}

void Console::status(const std::string& words) {
  const std::lock_guard lock(mutex_);
  status_ = "  " + words;
}

void Console::note(const std::string& line) {
  if (quiet_ || !is_first(ranks_)) return;
  const std::lock_guard lock(mutex_);
  erase_bar();
  print(printable(line) + "\n");
}

void Console::error(std::string_view message) {
  clear_progress();
  if (caught_signal == SIGPIPE && ranks_ == nullptr) return;  // as after `| head`
  print(fmt::format("darkfield: error: {}\n", printable(message, "\n\t")));
}

void Console::progress(std::string_view activity, double fraction) {
  if (quiet_ || !is_first(ranks_)) return;
  const std::lock_guard lock(mutex_);
  if (activity != activity_ || fraction < fraction_) {
    activity_ = activity;
    watch_ = {};
    start_fraction_ = fraction;
    next_drawing_ = kFirstDrawing;
  }
  fraction_ = fraction;
  if (fraction >= 1) return erase_bar();
  const double elapsed = watch_.seconds();
  if (elapsed < next_drawing_ || fraction <= start_fraction_) return;

  const std::size_t width = status_.empty() ? 30 : 10;
  const double left = elapsed * (1 - fraction) / (fraction - start_fraction_);
  const std::string line = fmt::format(
      "{} [{:<{}}] {:3.0f}%  {} left{}", activity,
      std::string(static_cast<std::size_t>(fraction * width), '#'), width,
      std::floor(100 * fraction),
      left < 120 ? fmt::format("{:.0f} s", std::ceil(left)) : readable_seconds(left), status_);
  // A terminal has one line redrawn; a log gets new lines at growing intervals.
  print(terminal_ ? "\r" + line + "\033[K" : line + "\n");
  bar_shown_ = terminal_;
  next_drawing_ = elapsed + (terminal_ ? 0.1 : std::clamp(elapsed / 2, 2.0, 60.0));
}

void Console::catch_signals() {
  handle({SIGINT, SIGTERM, SIGHUP, SIGPIPE}, on_signal);
}

bool Console::cancelled() const {
  return caught_signal != 0;
}

void Console::raise_caught_signal() {
  if (caught_signal == 0) return;
  std::signal(caught_signal, SIG_DFL);
  std::raise(caught_signal);
}

}  // namespace darkfield::cli
