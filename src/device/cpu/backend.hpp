// The native backend: Highway for SIMD, OpenMP for threads, OpenBLAS for products.
#pragma once

#include <memory>

#include "device/backend.hpp"

namespace darkfield::cpu {

BackendInfo describe(const Tuning& tuning);
std::unique_ptr<Backend> make_backend(const Tuning& tuning);

// Roughly how many evaluations of the direct sum all threads do in a second.
double evaluations_per_second();

}  // namespace darkfield::cpu
