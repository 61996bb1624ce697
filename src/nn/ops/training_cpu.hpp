// The CPU's operators for training. nn/ops/training_ops.hpp says what each does.
#pragma once

#include <vector>

#include "nn/ops/training_ops.hpp"
#include "nn/ops/view_cpu.hpp"

namespace darkfield::cpu {

// `partials` holds the sums of pieces, and grows as needed.
std::unique_ptr<BoundWeightGradient> bind_weight_gradient(const Convolution& convolution,
                                                          std::vector<float>& partials);
void normalize(const Normalization& normalization, bool learning, const View& sums, float* values,
               float* kept, const View& out, std::vector<float>& partials);
void normalize_back(const Normalization& normalization, const View& sums, float* kept,
                    const View& gradient, float* gradients, std::vector<float>& partials);
void activate_back(Activation activation, const View& in, const View& gradient);

void unfold_back(const float* matrix, const Window& window, const Size3& out_space,
                 std::size_t groups, const View& in_gradient);
void max_pool_back(const View& in, const Window& window, const View& out, const View& out_gradient,
                   const View& in_gradient);

}  // namespace darkfield::cpu
