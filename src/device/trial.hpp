// What a check works with: the backend under test, and the record of its errors.
#pragma once

#include "device/samples.hpp"
#include "device/selftest.hpp"
#include "device/task.hpp"

namespace darkfield::selftest {

class Trial final : public Scheduler {
 public:
  explicit Trial(const Opener& open) : open_(open) {}

  Backend& backend();
  // From here on the backend is a new one, with these overrides.
  void retune(const std::vector<std::string>& tune);

  // It lasts as long as the trial.
  const Array<float>& array(const Values& values);

  void compare(const Values& values, const Values& expected);
  void compare(const Array<float>& values, const Values& expected);

  void run(Task& task) override { run_on(backend(), task); }
  Backend* standby() override { return nullptr; }
  void fall_back(const DeviceError& error) override { throw error; }

  Finding finding;

 private:
  const Opener& open_;
  std::vector<std::unique_ptr<Backend>> backends_;
  std::vector<std::unique_ptr<Array<float>>> arrays_;
};

void check_gemm(Trial& trial);

}  // namespace darkfield::selftest
