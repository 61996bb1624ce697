// The native backend: Highway for SIMD, OpenMP for threads, OpenBLAS for GEMM.
#pragma once

#include <memory>

#include "device/backend.hpp"

namespace darkfield::cpu {

BackendInfo describe(const Tuning& tuning);
std::unique_ptr<Backend> make_backend(const Tuning& tuning);

// The SIMD target that Highway dispatches to, and its number of float lanes.
std::string simd_name();
std::size_t simd_lanes();

// The rough throughput of all threads in evaluations, the unit of all costs. One is the work of a
// reciprocal square root and a few multiply-adds.
double evaluations_per_second();

}  // namespace darkfield::cpu
