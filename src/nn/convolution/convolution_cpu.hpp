// The CPU's convolutions and their gradients. ConvolutionOps says what each does.
#pragma once

#include "nn/convolution/convolution_ops.hpp"
#include "nn/ops/view_cpu.hpp"

namespace darkfield::cpu {

// On the CPU there is nothing to bind but the arguments.
class HostConvolution : public BoundConvolution {
 public:
  Pass pass(const View& in, const View* residual, const View& out,
            const Array<float>& scratch) final {
    return [this, in, added = residual != nullptr ? *residual : View{}, out, &scratch] {
      run(in, added.array != nullptr ? &added : nullptr, out, scratch);
    };
  }

 private:
  virtual void run(const View& in, const View* residual, const View& out,
                   const Array<float>& scratch) = 0;
};

std::unique_ptr<BoundConvolution> bind_direct(Allocator& allocator, const Convolution& convolution,
                                              const Filters& filters);
// For one filter to a channel and one channel to a filter.
std::unique_ptr<BoundConvolution> bind_depthwise(Allocator& allocator,
                                                 const Convolution& convolution,
                                                 const Filters& filters);
// Null if the window does not suit it, if it does not fit, or with `only_if_faster`, if it is not.
std::unique_ptr<BoundConvolution> bind_winograd(Allocator& allocator,
                                                const Convolution& convolution,
                                                const Filters& filters, std::size_t spare_bytes,
                                                bool only_if_faster);

// On one thread, writes a block of the unfolded matrix, with its corner at `block`.
void unfold_block(const HostView& in, const Window& window, const Size3& out_space, Interval rows,
                  Interval columns, float* block, std::size_t pitch);
void unfold_back(const float* matrix, const Window& window, const Size3& out_space,
                 std::size_t groups, const View& in_gradient);
void repack(const Repacking& repacking, const float* from, float* to);

// `partials` holds the sums of pieces, and grows as needed.
void add_weight_gradient(const Convolution& convolution, const View& in, const View& out_gradient,
                         float* gradients, std::vector<float>& partials);
void normalize(const Normalization& normalization, bool learning, const View& sums, float* values,
               float* kept, const View& out, std::vector<float>& partials);
void normalize_back(const Normalization& normalization, const View& sums, float* kept,
                    const View& gradient, float* gradients, std::vector<float>& partials);
void activate_back(Activation activation, const View& in, const View& gradient);

}  // namespace darkfield::cpu
