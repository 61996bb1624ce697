#include "device/trial.hpp"

#include <cmath>
#include <random>

#include "device/gemm.hpp"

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

Backend& Trial::backend() {
  if (backends_.empty()) retune({});
  return *backends_.back();
}

const Array<float>& Trial::bits(std::span<const float> floats) {
  Array<float>& made = *arrays_.emplace_back(std::make_unique<Array<float>>(backend()));
  made.upload(floats);
  return made;
}

void Trial::compare(const Values& values, const Values& expected) {
  if (values.size() != expected.size())
    fail("it gave {} values, not {}", values.size(), expected.size());
  double worst = 0, squares = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    worst = std::isnan(values[i]) ? HUGE_VAL : std::max(worst, std::abs(values[i] - expected[i]));
    squares += expected[i] * expected[i];
  }
  if (expected.empty() || !std::isfinite(squares)) fail("the check has no sound reference");
  const double rms = squares > 0 ? std::sqrt(squares / static_cast<double>(values.size())) : 1;
  finding.error = std::max(finding.error, worst / rms);
}

void Trial::compare(const Array<float>& values, const Values& expected) {
  std::vector<float> read(values.size());
  values.download(read);
  compare(widened(read), expected);
}

Finding run_check(const Check& check, const Opener& open) {
  Trial trial(open);
  try {
    for (const auto& part : check.parts) part(trial);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    trial.finding.failure = error.what();
  }
  trial.finding.passed = trial.finding.failure.empty() && trial.finding.error <= check.allowed;
  return trial.finding;
}

void check_gemm(Trial& trial) {
  constexpr std::size_t kM = 37, kN = 19, kK = 53;
  const Values a = random_values(kM * kK, 1), b = random_values(kN * kK, 2);
  for (const bool flip_a : {false, true}) {
    const bool flip_b = !flip_a;
    Values c = random_values(kM * kN, 3);
    const Array<float>& product = trial.array(c);
    const GemmMatrix left{&trial.array(a), 0, flip_a ? kM : kK};
    const GemmMatrix right{&trial.array(b), 0, flip_b ? kK : kN};
    trial.backend().gemm({flip_a, flip_b, kM, kN, kK, -1.5F, left, right, 1, {&product, 0, kN}});
    for (std::size_t i = 0; i < c.size() * kK; ++i) {
      const auto [row, column, k] = unflatten(i, {kM, kN, kK});
      c[row * kN + column] -= 1.5 * a[flip_a ? k * kM + row : row * kK + k] *
                              b[flip_b ? column * kK + k : k * kN + column];
    }
    trial.compare(product, c);
  }
}

}  // namespace darkfield::selftest
