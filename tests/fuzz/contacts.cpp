// Row files and FCLib files. A mock takes the place of libhdf5, so that the fuzzer changes FCLib's
// arrays and not HDF5's structures. A file has a line for each dataset: its path, and then its
// numbers.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>

#include "base/text.hpp"
#include "contacts/constraint_check.hpp"
#include "contacts/contact_forms.hpp"
#include "contacts/io/fclib.hpp"
#include "contacts/io/hdf5_file.hpp"
#include "contacts/io/row_file.hpp"
#include "fuzz/target.hpp"

namespace darkfield {
namespace {

std::map<std::string, std::vector<double>> datasets;

void check_problem(const ConstraintProblem& problem) {
  if (find_fault(problem)) return;
  for (std::size_t row = 0; row < problem.size(); ++row)
    fuzz::require(!std::isnan(problem.diagonal(row)), "a sound row has a diagonal");
}

void rows(std::string_view bytes) {
  const Path file = fuzz::as_file("a.rows", bytes);
  fuzz::attempt([&] { check_problem(read_row_file(file).problem); });
  fuzz::attempt([&] {
    std::visit([](auto contacts) { check_problem(pose(std::move(contacts)).problem); },
               read_fclib(file));
  });
}

const fuzz::Register contact_targets({{"rows", rows}});

}  // namespace

void require_hdf5(const Path& /*path*/) {}

Hdf5File::Hdf5File(const Path& path, Mode /*mode*/, std::string name) : name_(std::move(name)) {
  datasets.clear();
  LineReader reader(path);
  std::vector<std::string_view> words;
  for (std::string_view line; reader.next(line) && line.starts_with('/');) {
    split_words(line, words);
    std::vector<double>& values = datasets[std::string(words[0])];
    for (const std::string_view word : std::span(words).subspan(1))
      values.push_back(std::strtod(std::string(word).c_str(), nullptr));
  }
}

Hdf5File::~Hdf5File() = default;

bool Hdf5File::has(const std::string& object) const {
  const auto below = datasets.lower_bound(object + "/");
  return datasets.contains(object) ||
         (below != datasets.end() && below->first.starts_with(object + "/"));
}

std::vector<double> Hdf5File::reals(const std::string& dataset) const {
  if (!datasets.contains(dataset)) fail("{}: there is no {}", name_, dataset);
  return datasets[dataset];
}

std::vector<std::int32_t> Hdf5File::integers(const std::string& dataset) const {
  std::vector<std::int32_t> values;
  for (const double value : reals(dataset))
    values.push_back(static_cast<std::int32_t>(
        value > INT32_MIN ? std::min<double>(value, INT32_MAX) : INT32_MIN));
  return values;
}

void Hdf5File::remove(const std::string& /*object*/) {}
void Hdf5File::write(const std::string& /*dataset*/, std::span<const double> /*values*/) {}
void Hdf5File::close() {}

}  // namespace darkfield
