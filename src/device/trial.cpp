#include "device/trial.hpp"

#include <cmath>
#include <utility>

namespace darkfield::selftest {
namespace {

std::size_t place_of(const View& view, std::size_t element) {
  return view.offset + element / view.shape.channels * view.pitch + element % view.shape.channels;
}

}  // namespace

Backend& Trial::backend() {
  if (backends_.empty()) retune({});
  return *backends_.back();
}

void Trial::retune(const std::vector<std::string>& tune) {
  backends_.push_back(open_(tune));
}

View Trial::store(const Shape& shape, const Values& values, std::size_t margin) {
  Array<float>& array = *arrays_.emplace_back(std::make_unique<Array<float>>(backend()));
  const View view{&array, margin, shape.channels + margin, shape};
  std::vector<float> all(shape.batch * shape.cells() * view.pitch + margin, NAN);
  for (std::size_t i = 0; i < values.size(); ++i)
    all.at(place_of(view, i)) = static_cast<float>(values[i]);
  array.upload(all);
  return view;
}

void Trial::compare(const View& view, const Values& expected) {
  std::vector<float> all(view.array->size());
  view.array->download(all);
  Values values(view.shape.count());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = std::exchange(all[place_of(view, i)], NAN);
  if (!std::ranges::all_of(all, [](float x) { return std::isnan(x); }))
    fail("it wrote outside its tensor");
  compare(values, expected);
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
