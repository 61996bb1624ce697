// Convolutions, and the kernels that each backend has for them and for their gradients. Every sum
// has an order that depends on the sizes and the device alone, so a run repeats bit for bit.
#pragma once

#include <span>
#include <stdexcept>

#include "nn/ops/activation.hpp"
#include "nn/ops/op.hpp"
#include "nn/tuning.hpp"

namespace darkfield {

// out = last(activation(bias + weights * in) + residual). Inputs outside the tensor are zero.
struct Convolution {
  Shape in;  // with the largest batch that it will run
  Shape out;
  Window window;
  std::size_t groups = 1;
  Activation activation = Activation::linear;
  Activation last = Activation::linear;  // linear unless there is a residual
  Precision precision = Precision::fp32;
  Size3 residual_step{1, 1, 1};  // only in training may a residual have another shape

  // The "depth", or K of the GEMM. A tap is one position in the window.
  std::size_t filter_size() const { return in.channels / groups * volume(window.size); }
  bool is_depthwise() const { return groups == in.channels && groups == out.channels; }
  // Whether im2col would be the identity.
  bool is_pointwise() const {
    return volume(window.size) * volume(window.stride) == 1 && window.before == Size3{} &&
           in.space == out.space;
  }
  // 2 if nothing varies along x.
  int axes() const {
    return in.space[0] * out.space[0] * window.size[0] == 1 && window.before[0] == 0 ? 2 : 3;
  }
  double flops() const { return 2.0 * out.count() * filter_size(); }
};

// Valid only during the call that receives them.
struct Filters {
  std::span<const float> weights;  // [filter][channel of its group][x][y][z]
  std::span<const float> bias;
};

// A strided layout of a convolution's weights: the offset of the first, and each axis's stride.
struct WeightLayout {
  std::ptrdiff_t first = 0, group = 0, filter = 0, tap = 0, channel = 0;

  // A row of [tap][channel] for each filter. Rows have `length` floats, and a group `rows` rows.
  static WeightLayout in_rows(const Convolution& c, std::size_t rows, std::size_t length) {
    return {0, std::ptrdiff_t(rows * length), std::ptrdiff_t(length),
            std::ptrdiff_t(c.in.channels / c.groups), 1};
  }
  // That of Filters.
  static WeightLayout as_given(const Convolution& c) {
    const auto size = std::ptrdiff_t(c.filter_size());
    return {0, size * std::ptrdiff_t(c.out.channels / c.groups), size, 1,
            std::ptrdiff_t(volume(c.window.size))};
  }
  // [tap][group], for a depthwise convolution.
  static WeightLayout depthwise(const Convolution& c) {
    return {.group = 1, .tap = std::ptrdiff_t(c.groups)};
  }
};

// Moves weights from one layout to another. `filters` and `channels` are those of a group.
struct Repacking {
  Repacking(const Convolution& c, const WeightLayout& from_layout, const WeightLayout& to_layout)
      : groups(c.groups),
        filters(c.out.channels / c.groups),
        taps(volume(c.window.size)),
        channels(c.in.channels / c.groups),
        from(from_layout),
        to(to_layout) {}

  std::size_t groups, filters, taps, channels;
  WeightLayout from, to;
};

// The sums over the batch that a normalization starts with, which a convolution may take on the
// way: that which makes its sums z, or that which completes its output's gradient. The latter also
// takes the gradient back through `activation`. They are not shifted, so they suit only tensors of
// 16 bits.
struct BatchSums {
  Array<float>* partials = nullptr;
  std::size_t parts = 0;  // stays 0 unless the convolution took them
  // The rest is for a gradient.
  View z = {};
  View out = {};  // if it has an array, the slope is a rectifier's at this, and otherwise that at z
  const Array<float>* kept = nullptr;
  Activation activation = Activation::linear;
  bool replaces_z = false;  // the gradient goes there, and not to its own place
};

// Where a convolution's results go, when the passes that follow it are fused into it. A view with
// no array is left out.
struct FusedOutputs {
  enum class Resampling {
    repeated,  // `resampled` has each cell `factor` times along each axis
    pooled,    // `resampled` has the largest of each `factor` cells
    phased,    // a group's filters are [x][y][z][channel] of `factor` cells of `out`
  };

  View out = {};
  // Read at every `residual_step`th cell, and zero past its channels. It may be `out` itself.
  View residual = {};
  Size3 residual_step{1, 1, 1};
  Activation last = Activation::linear;
  View resampled = {};
  Resampling resampling = Resampling::repeated;
  Size3 factor{1, 1, 1};
  BatchSums* sums = nullptr;
};

// A convolution with its weights on the backend, in the order that suits it.
class BoundConvolution {
 public:
  virtual ~BoundConvolution() = default;
  // Floats of scratch space that `pass` needs for the largest batch.
  virtual std::size_t scratch() const { return 0; }
  // `residual` is null unless the convolution has one. `out` overlaps neither input.
  virtual Pass pass(const View& in, const View* residual, const View& out,
                    const Array<float>& scratch) = 0;
  // Empty if this kind of convolution cannot do that.
  virtual Pass fused_pass(const View& /*in*/, const FusedOutputs& /*outputs*/) { return {}; }
  // Repacks new weights from the backend's memory. Winograd convolutions do not support it.
  virtual Pass reload(const Array<float>& /*values*/, const WeightLayout& /*layout*/) {
    throw std::logic_error("this convolution cannot take new weights");
  }
};

// What follows a convolution's sums z: activation(z + bias), or with batch norm,
// activation(scale (z - mean) / √(variance + kEpsilon) + bias).
struct Normalization {
  static constexpr double kEpsilon = 1e-5;
  static constexpr double kRolling = 0.1;  // a batch's share of the rolling mean and variance
  static constexpr std::size_t kKept = 6;  // floats a channel, saved for the backward pass

  Activation activation = Activation::linear;
  bool batch_norm = false;
  // Offset in the parameters. With batch norm, scales, rolling means and variances follow.
  std::size_t biases = 0;
  // A residual is added after that, as in FusedOutputs, and then comes a rectifier.
  Size3 residual_step{1, 1, 1};
  Activation last = Activation::linear;
};

struct NormalizedTensors {
  View sums;  // dense
  const Array<float>* kept;
  View out;
  View residual = {};  // only on an OpenCL device, as is the next
  const BatchSums* taken = nullptr;
};

// A name that ends in _back is a backward pass. The batch is that of the output.
class ConvolutionOps {
 public:
  static std::unique_ptr<ConvolutionOps> on_cpu(Backend& backend);
  static std::unique_ptr<ConvolutionOps> on_opencl(opencl::Device& device);
  virtual ~ConvolutionOps() = default;

  // The best engine that has not failed. The CPU has none.
  virtual std::optional<Engine> engine() const { return std::nullopt; }

  // The backend's own kernel, or null if it has none, and `gemm` must do it.
  // `method` is not gemm; one that does not suit the convolution counts as direct. Transformed
  // weights and scratch space may take `spare_bytes` more than the plain weights do.
  virtual std::unique_ptr<BoundConvolution> bind(const Convolution& convolution,
                                                 const Filters& filters, ConvolutionMethod method,
                                                 std::size_t spare_bytes) = 0;

  // The gradient of a convolution's input, if the backend has a kernel for it. Its pass takes the
  // output's gradient, and a residual to add that may be the result's own view. It reloads from the
  // forward convolution's layout.
  virtual std::unique_ptr<BoundConvolution> bind_input_gradient(const Convolution& /*convolution*/,
                                                                std::size_t /*spare_bytes*/) {
    return nullptr;
  }

  // im2col. Row r of `matrix` becomes the window of output cell first + r, counted through the
  // batch, as [x][y][z][channel] in fp32. `out_space` is the output's extent.
  virtual Pass unfold(const View& in, const Window& window, const Size3& out_space,
                      std::size_t first, std::size_t rows, const Array<float>& matrix) = 0;
  // col2im. Each row of `matrix` is one output cell's window, as [group][tap][channel], in
  // the storage of `in_gradient`.
  virtual Pass unfold_back(const Array<float>& matrix, const Window& window, const Size3& out_space,
                           std::size_t groups, const View& in_gradient) = 0;
  virtual Pass repack(const Repacking& repacking, const Array<float>& from,
                      const Array<float>& to) = 0;

  // Adds to the gradients from `first` on, as [group][tap][channel][filter].
  virtual Pass weight_gradient(const Convolution& convolution, const View& in,
                               const View& out_gradient, const Array<float>& gradients,
                               std::size_t first) = 0;

  // With `learning` it uses the batch's own mean and variance, and updates the rolling ones.
  virtual Pass normalize(const Normalization& normalization, bool learning,
                         const NormalizedTensors& tensors, const Array<float>& values) = 0;
  // Replaces the sums by their gradient, and with a residual, the output's `gradient` by that of
  // the sum of the two. It also adds to the gradients of the biases and scales.
  virtual Pass normalize_back(const Normalization& normalization, const NormalizedTensors& tensors,
                              const View& gradient, const Array<float>& gradients) = 0;
};

}  // namespace darkfield
