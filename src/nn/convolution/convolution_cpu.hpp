// The CPU's convolutions and their gradients. ConvolutionOps says what each does.
#pragma once

#include "nn/convolution/convolution_ops.hpp"
#include "nn/convolution/panels_cpu.hpp"
#include "nn/ops/view_cpu.hpp"

namespace darkfield::cpu {

// Applies an activation in place to a block of cells and channels.
void activate(Activation activation, const HostView& tensor, Interval cells, Interval channels);

// Micro-kernels apply ReLU and leaky ReLU in registers, which is all that most layers need.
// `finish` applies any other activation and the residual while the output is still in cache.
class Epilogue {
 public:
  // Without a residual, that view has no array.
  Epilogue(const Convolution& convolution, const View& residual, const View& out);

  // The factor for negative sums.
  float slope() const { return slope_; }
  void finish(Interval cells, Interval channels) const;

 private:
  HostView out_, residual_;
  float slope_ = 1;
  Activation remaining_ = Activation::linear;
  Activation last_;
};

// The arguments that all tasks of one run share.
struct ConvolutionJob {
  HostView in, out;
  const float* weights;
  const float* bias;
  Epilogue epilogue;
};

// Owns the packed weights and the bias. A subclass packs `weight_floats` floats into `weights_`.
class HostConvolution : public BoundConvolution {
 public:
  Pass pass(const View& in, const View* residual, const View& out,
            const Array<float>& scratch) final {
    return [this, in, added = residual != nullptr ? *residual : View{}, out, &scratch] {
      const Epilogue epilogue(c_, added, out);
      run({HostView(in), HostView(out), host(weights_), host(bias_), epilogue}, out.shape, scratch);
    };
  }

 protected:
  HostConvolution(Allocator& allocator, const Convolution& convolution, const Filters& filters,
                  std::size_t weight_floats)
      : c_(convolution), weights_(allocator), bias_(allocator) {
    bias_.upload(filters.bias);
    weights_.reset(weight_floats + Panels::kOverrun);
    std::fill_n(host(weights_) + weight_floats, Panels::kOverrun, 0.0F);
  }

  virtual void run(const ConvolutionJob& job, const Shape& out, const Array<float>& scratch) = 0;

  Convolution c_;
  Array<float> weights_, bias_;
};

std::unique_ptr<BoundConvolution> bind_direct(Allocator& allocator, const Convolution& convolution,
                                              const Filters& filters);
std::unique_ptr<BoundConvolution> bind_depthwise(Allocator& allocator,
                                                 const Convolution& convolution,
                                                 const Filters& filters);
// Null if the window is unsuitable, if `spare_bytes` is too small, or if `only_if_faster` is set
// and the direct method is faster.
std::unique_ptr<BoundConvolution> bind_winograd(Allocator& allocator,
                                                const Convolution& convolution,
                                                const Filters& filters, std::size_t spare_bytes,
                                                bool only_if_faster);

// Writes one block of the im2col matrix to `block`, on the calling thread.
void unfold_block(const HostView& in, const Window& window, const Size3& out_space, Interval rows,
                  Interval columns, float* block, std::size_t pitch);
void unfold_back(const float* matrix, const Window& window, const Size3& out_space,
                 std::size_t groups, const View& in_gradient);
void repack(const Repacking& repacking, const float* from, float* to);

// `partials` is scratch space for partial sums, and grows as needed.
void add_weight_gradient(const Convolution& c, const View& in, const View& out_gradient,
                         float* gradients, std::vector<float>& partials);
void normalize(const Normalization& normalization, bool learning, const View& sums, float* values,
               float* kept, const View& out, std::vector<float>& partials);
void normalize_back(const Normalization& normalization, const View& sums, float* kept,
                    const View& gradient, float* gradients, std::vector<float>& partials);
void activate_back(Activation activation, const View& in, const View& gradient);

}  // namespace darkfield::cpu
