// Activations, and what follows the sums of a convolution.
#pragma once

#include "nn/convolution/convolution_ops.hpp"
#include "nn/ops/view_cpu.hpp"

namespace darkfield::cpu {

// In place, on some channels of some cells.
void activate(Activation activation, const HostView& tensor, Interval cells, Interval channels);

// Kernels rectify their sums in registers, which is all that most layers need. `finish` does the
// rest while the output is still in cache.
class Epilogue {
 public:
  Epilogue(const Convolution& convolution, const View* residual, const View& out);

  // What kernels multiply negative sums by.
  float slope() const { return slope_; }
  void finish(Interval cells, Interval channels) const;

 private:
  HostView out_, residual_;
  float slope_ = 1;
  Activation remaining_ = Activation::linear;
  Activation last_;
};

// What every piece of one run of a convolution needs.
struct ConvolutionJob {
  HostView in, out;
  const float* weights;
  const float* bias;
  Epilogue epilogue;
};

}  // namespace darkfield::cpu
