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
  double allowed;  // of the error
  std::vector<void (*)(Trial&)> parts;
};

struct Finding {
  double error = 0;     // the largest of any value, over the RMS of the right ones; may be infinite
  std::string failure;  // if the device could not run the check
  std::string skipped;  // why the check does not apply to the device
  bool passed = false;
};

// No other backend takes over, so a device that fails is found out.
Finding run_check(const Check& check, const Opener& open);

}  // namespace darkfield::selftest
