// Checks of every operator of a backend against float64, for users to run on their own device.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "device/backend.hpp"

namespace darkfield::selftest {

// Opens the device under test, with KEY=VALUE overrides of its tuning.
using Opener = std::function<std::unique_ptr<Backend>(const std::vector<std::string>& tune)>;

class Trial;

struct Check {
  std::string name;
  double allowed;  // the largest Finding::error that passes
  std::vector<std::function<void(Trial&)>> parts;
};

struct Finding {
  double error = 0;     // the largest error over the reference's RMS; may be infinite
  std::string failure;  // if the device could not run the check
  std::string skipped;  // why the check does not apply to the device
  bool passed = false;
};

// Runs with no CPU fallback, so a device failure fails the check.
Finding run_check(const Check& check, const Opener& open);

}  // namespace darkfield::selftest
