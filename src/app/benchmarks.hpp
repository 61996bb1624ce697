// The benchmarks of potentials and networks, which need whole jobs or real molecules.
#pragma once

#include "base/atoms.hpp"
#include "job/registry.hpp"

namespace darkfield {

void register_benchmarks(Registry& registry);

// The file on the command line, or else achbp from Debian's apbs-data.
Atoms bench_protein(const BenchSetup& setup);

// operator_benchmarks.cpp
void bench_direct(const BenchSetup& setup);
void bench_fast(const BenchSetup& setup);
void bench_million(const BenchSetup& setup);
void bench_huge(const BenchSetup& setup);
void bench_accuracy(const BenchSetup& setup);
void bench_gemm(const BenchSetup& setup);
// network_benchmark.cpp
void bench_network(const BenchSetup& setup);
// job_benchmarks.cpp
void bench_read(const BenchSetup& setup);
void bench_trajectory(const BenchSetup& setup);
void bench_ions(const BenchSetup& setup);

}  // namespace darkfield
