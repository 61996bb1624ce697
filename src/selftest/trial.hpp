// What a check works with: the backend under test, and the record of its errors.
#pragma once

#include "compute/tensor_ops.hpp"
#include "compute/work.hpp"
#include "selftest/samples.hpp"
#include "selftest/selftest.hpp"

namespace darkfield::selftest {

class Trial final : public Scheduler {
 public:
  explicit Trial(const Opener& open) : open_(open) {}

  Backend& backend();
  // From here on the backend is a new one, with these overrides.
  void retune(const std::vector<std::string>& tune);

  // A tensor or an array on the backend, which lasts as long as the trial.
  View tensor(const Shape& shape, const Values& values);
  // It starts as NaN.
  View output(const Shape& shape);
  const Array<float>& array(const Values& values) {
    return *tensor({1, values.size()}, values).array;
  }

  void compare(const Values& values, const Values& expected);
  void compare(const Array<float>& values, const Values& expected);
  void compare(const View& view, const Values& expected) { compare(*view.array, expected); }

  void run(Task& task) override;
  Backend* standby() override { return nullptr; }
  void fall_back(const DeviceError& error) override { throw error; }

  Finding finding;

 private:
  const Opener& open_;
  std::vector<std::unique_ptr<Backend>> backends_;
  std::vector<std::unique_ptr<Array<float>>> arrays_;
};

std::vector<Check> potential_checks();
std::vector<Check> tensor_checks();
std::vector<Check> training_checks();
std::vector<Check> contact_checks();

}  // namespace darkfield::selftest
