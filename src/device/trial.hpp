// What a self-test check works with: seeded inputs, the backend under test and its worst error.
#pragma once

#include <cstdint>
#include <span>

#include "base/geometry.hpp"
#include "device/selftest.hpp"
#include "device/task.hpp"

namespace darkfield::selftest {

using Values = std::vector<double>;

inline Values widened(std::span<const float> values) {
  return {values.begin(), values.end()};
}
inline std::vector<float> narrowed(const Values& values) {
  return {values.begin(), values.end()};
}

// Uniform from -1 to 1.
std::vector<float> random_floats(std::size_t count, std::uint64_t seed);
inline Values random_values(std::size_t count, std::uint64_t seed) {
  return widened(random_floats(count, seed));
}

std::vector<Vec3> random_points(std::size_t count, const Box& box, std::uint64_t seed);

// The gradient of upstream · forward(at), by central differences.
Values reference_gradient(const std::function<Values(const Values&)>& forward, Values at,
                          const Values& upstream);

class Trial final : public Scheduler {
 public:
  explicit Trial(const Opener& open) : open_(open) {}

  Backend& backend();
  // Switches to a new backend with these tuning overrides.
  void retune(const std::vector<std::string>& tune) { backends_.push_back(open_(tune)); }

  // Uploads `values` to an array that lasts as long as the trial.
  const Array<float>& array(const Values& values) { return bits(narrowed(values)); }
  const Array<float>& bits(std::span<const float> floats);

  void compare(const Values& values, const Values& expected);
  void compare(const Array<float>& values, const Values& expected);

  void run(Task& task) override { OneBackend(backend()).run(task); }

  Finding finding;

 private:
  const Opener& open_;
  std::vector<std::unique_ptr<Backend>> backends_;
  std::vector<std::unique_ptr<Array<float>>> arrays_;
};

void check_gemm(Trial& trial);

}  // namespace darkfield::selftest
