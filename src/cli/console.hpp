// Standard error: warnings and the progress bar. Also turns signals into cancellation.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "base/observer.hpp"
#include "base/profile.hpp"
#include "device/ranks.hpp"

namespace darkfield::cli {

class Console final : public Observer {
 public:
  Console();

  void set_quiet(bool quiet) { quiet_ = quiet; }
  void warn(const std::string& message) override;
  void error(std::string_view message);
  void progress(std::string_view activity, double fraction) override;
  void status(const std::string& words) override;
  void note(const std::string& line) override;
  void clear_progress();

  // From now on only the first rank prints. The others keep their warnings until all call
  // `gather_warnings`; the first then prints those that are new.
  void join(Ranks& ranks) { ranks_ = &ranks; }
  void gather_warnings();

  // From now on a termination signal ends the run at its next safe point. A SIGINT after that ends
  // it at once. Neither leaves a temporary file.
  static void catch_signals();
  bool cancelled() const override;
  // Ends the process by the signal that was caught, so that a calling shell stops too.
  static void raise_caught_signal();

 private:
  void erase_bar();

  std::mutex mutex_;
  Ranks* ranks_ = nullptr;
  std::vector<std::string> warnings_;  // kept only among ranks
  bool quiet_ = false;
  bool terminal_;
  bool bar_shown_ = false;
  double fraction_ = 0;
  double start_fraction_ = 0;
  double next_drawing_ = 0;
  std::string activity_;
  std::string status_;
  Stopwatch watch_;
};

}  // namespace darkfield::cli
