// The benchmarks of `darkfield bench`. docs/performance.md gives their method and figures.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/atoms.hpp"
#include "device/runtime.hpp"

namespace darkfield {

// From Debian's apbs-data.
inline constexpr const char* kBenchProtein = "/usr/share/apbs/examples/misc/achbp.pqr";

struct Measurement {
  std::string work;
  double seconds;
  std::vector<std::pair<std::string, double>> figures;
};

struct BenchSetup {
  Backend& backend;
  const RuntimeSettings& settings;
  Path protein_file;
  std::span<const std::string> job;  // the words after "network": a cfg, its files and keys
  Profile& profile;
  Observer& observer;
  std::function<void(const Measurement&)> record;

  Atoms protein() const;
};

struct Benchmark {
  std::string_view name;
  std::string_view summary;
  bool by_default;
  void (*run)(const BenchSetup&);
};

std::span<const Benchmark> benchmarks();

// The median of up to 25 runs, after one to warm up.
double median_seconds(const std::function<void()>& work);

// operator_benchmarks.cpp
void bench_direct(const BenchSetup& setup);
void bench_fast(const BenchSetup& setup);
void bench_million(const BenchSetup& setup);
void bench_huge(const BenchSetup& setup);
void bench_accuracy(const BenchSetup& setup);
void bench_gemm(const BenchSetup& setup);
// network_benchmark.cpp
void bench_network(const BenchSetup& setup);
// contact_benchmarks.cpp
void bench_contacts(const BenchSetup& setup);
void bench_wall(const BenchSetup& setup);
// job_benchmarks.cpp
void bench_read(const BenchSetup& setup);
void bench_trajectory(const BenchSetup& setup);
void bench_ions(const BenchSetup& setup);

}  // namespace darkfield
