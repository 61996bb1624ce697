// The kernels that are written once for both backends, as C++ functions of one item.
#pragma once

#include "field/pb/dialect.hpp"

namespace darkfield::pb {

// In the order in which launch_opencl.cpp joins them.
// clang-format off
#include "field/pb/types.cl"
#include "field/pb/scan.cl"
#include "field/pb/arcs.cl"
#include "field/pb/surface.cl"
#include "field/pb/cuts.cl"
#include "field/pb/equations.cl"
#include "field/pb/fit.cl"
#include "field/pb/sample.cl"
// clang-format on

}  // namespace darkfield::pb

#undef kernel
#undef global
#undef constant
