#include "selftest/trial.hpp"

#include <cmath>

namespace darkfield::selftest {

Backend& Trial::backend() {
  if (backends_.empty()) retune({});
  return *backends_.back();
}

void Trial::retune(const std::vector<std::string>& tune) {
  backends_.push_back(open_(tune));
}

View Trial::tensor(const Shape& shape, const Values& values) {
  Array<float>& array = *arrays_.emplace_back(std::make_unique<Array<float>>(backend()));
  array.upload(narrowed(values));
  return {&array, 0, shape.channels, shape};
}

View Trial::output(const Shape& shape) {
  return tensor(shape, Values(shape.count(), NAN));
}

void Trial::compare(const Values& values, const Values& expected) {
  if (values.size() != expected.size())
    fail("it gave {} values, not {}", values.size(), expected.size());
  double worst = 0, squares = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    worst = std::isnan(values[i]) ? HUGE_VAL : std::max(worst, std::abs(values[i] - expected[i]));
    squares += expected[i] * expected[i];
  }
  const double rms = squares > 0 ? std::sqrt(squares / static_cast<double>(values.size())) : 1;
  finding.error = std::max(finding.error, worst / rms);
}

void Trial::compare(const Array<float>& values, const Values& expected) {
  std::vector<float> read(values.size());
  values.download(read);
  compare(widened(read), expected);
}

void Trial::run(Task& task) {
  Worker& worker = task.worker(backend());
  for (Range piece; piece.first < task.units(); piece.first += piece.count) {
    piece.count = worker.piece({piece.first, task.units() - piece.first});
    worker.run(piece, [](double) {});
  }
}

std::vector<Check> checks() {
  std::vector<Check> all;
  for (const auto group : {potential_checks, tensor_checks, training_checks, contact_checks})
    std::ranges::copy(group(), std::back_inserter(all));
  return all;
}

Finding run_check(const Check& check, const Opener& open) {
  Trial trial(open);
  try {
    check.run(trial);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    trial.finding.failure = error.what();
  }
  trial.finding.passed = trial.finding.failure.empty() && trial.finding.error <= check.allowed;
  return trial.finding;
}

}  // namespace darkfield::selftest
