// Binding a convolution: to the backend's own kernel, or to unfolding and its `gemm`.
#pragma once

#include "device/backend.hpp"
#include "nn/ops/tensor_ops.hpp"

namespace darkfield {

std::unique_ptr<BoundConvolution> bind_convolution(Backend& backend, const Convolution& convolution,
                                                   const Filters& filters, ConvolutionMethod method,
                                                   std::size_t spare_bytes);

}  // namespace darkfield
