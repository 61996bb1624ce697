// What a check works with: the backend under test, and the record of its errors.
#pragma once

#include "device/samples.hpp"
#include "device/selftest.hpp"
#include "device/task.hpp"
#include "nn/ops/tensor_ops.hpp"

namespace darkfield::selftest {

class Trial final : public Scheduler {
 public:
  explicit Trial(const Opener& open) : open_(open) {}

  Backend& backend();
  // From here on the backend is a new one, with these overrides.
  void retune(const std::vector<std::string>& tune);

  // These last as long as the trial. A tensor is a slice of a wider one, whose other channels are
  // NaN.
  View tensor(const Shape& shape, const Values& values) { return store(shape, values, 4); }
  View output(const Shape& shape) { return tensor(shape, Values(shape.count(), NAN)); }
  View dense(const Shape& shape, const Values& values) { return store(shape, values, 0); }
  const Array<float>& array(const Values& values) {
    return *dense({1, values.size()}, values).array;
  }

  void compare(const Values& values, const Values& expected);
  void compare(const Array<float>& values, const Values& expected);
  // A write outside the view is an Error.
  void compare(const View& view, const Values& expected);

  void run(Task& task) override;
  Backend* standby() override { return nullptr; }
  void fall_back(const DeviceError& error) override { throw error; }

  Finding finding;

 private:
  View store(const Shape& shape, const Values& values, std::size_t margin);

  const Opener& open_;
  std::vector<std::unique_ptr<Backend>> backends_;
  std::vector<std::unique_ptr<Array<float>>> arrays_;
};

std::vector<Check> potential_checks();
std::vector<Check> tensor_checks();
std::vector<Check> training_checks();
std::vector<Check> contact_checks();

}  // namespace darkfield::selftest
