#include "device/samples.hpp"

#include <random>

namespace darkfield::selftest {

std::vector<float> random_floats(std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<float> values(count);
  for (float& value : values)
    value = static_cast<float>(static_cast<double>(random()) * 0x1p-63 - 1);
  return values;
}

std::vector<Vec3> random_points(std::size_t count, const Box& box, std::uint64_t seed) {
  const std::vector<float> numbers = random_floats(3 * count, seed);
  std::vector<Vec3> points(count);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const int a = static_cast<int>(i % 3);
    points[i / 3][a] = box.low[a] + box.side(a) * (numbers[i] + 1.0) / 2;
  }
  return points;
}

Values reference_gradient(const std::function<Values(const Values&)>& forward, Values at,
                          const Values& upstream) {
  constexpr double kStep = 1e-6;
  Values gradient(at.size());
  for (std::size_t i = 0; i < at.size(); ++i) {
    const double own = at[i];
    at[i] = own + kStep;
    const Values above = forward(at);
    at[i] = own - kStep;
    const Values below = forward(at);
    at[i] = own;
    for (std::size_t k = 0; k < upstream.size(); ++k)
      gradient[i] += upstream[k] * (above[k] - below[k]) / (2 * kStep);
  }
  return gradient;
}

}  // namespace darkfield::selftest
