// Warnings, progress and cancellation for the library's caller. The library never prints.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"

namespace darkfield {

// The defaults ignore everything. `warn` may be called from a reading thread.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void warn(const std::string& /*message*/) {}
  // `fraction` runs from 0 to 1 for each activity.
  virtual void progress(std::string_view /*activity*/, double /*fraction*/) {}
  // `status` is shown beside the progress bar; a `note` is a line that stays above it.
  virtual void status(const std::string& /*words*/) {}
  virtual void note(const std::string& /*line*/) {}
  virtual bool cancelled() const { return false; }

  void check_cancelled() const {
    if (cancelled()) throw Cancelled();
  }
};

}  // namespace darkfield
