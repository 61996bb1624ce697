// The benchmarks of `darkfield bench`. docs/performance.md gives their method and figures.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "device/runtime.hpp"

namespace darkfield {

struct Measurement {
  std::string work;
  double seconds;
  std::vector<std::pair<std::string, double>> figures;
};

struct BenchSetup {
  Backend& backend;
  const RuntimeSettings& settings;
  Path input_file;                   // if the command line names one
  std::span<const std::string> job;  // for a benchmark of a job: its cfg, files and keys
  Profile& profile;
  Observer& observer;
  std::function<void(const Measurement&)> record;
};

struct Benchmark {
  std::string_view name;
  std::string_view summary;
  bool by_default;
  void (*run)(const BenchSetup&);
};

// The median of up to 25 runs, after one to warm up.
double median_seconds(const std::function<void()>& work);

}  // namespace darkfield
