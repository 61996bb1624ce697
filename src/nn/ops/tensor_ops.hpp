// The operators of neural networks. Each backend has all of them.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>

#include "device/backend.hpp"
#include "device/buffer.hpp"
#include "field/pair_law.hpp"
#include "nn/data/molecule_batch.hpp"
#include "nn/ops/activation.hpp"
#include "nn/shape.hpp"
#include "nn/tuning.hpp"

namespace darkfield {

// A tensor inside an array. On a backend channels come last, so that a convolution reads runs of
// memory, and some of a tensor's channels are a view of it: element (n, cell, c) lies at
// offset + (n * cells + cell) * pitch + c. What lies between cells belongs to other tensors.
struct View {
  const Array<float>* array = nullptr;
  std::size_t offset = 0;
  std::size_t pitch = 0;
  Shape shape;
};

// Along each axis, output i looks at inputs i * stride - before + k * dilation, for k < size.
struct Window {
  Size3 size{1, 1, 1};
  Size3 stride{1, 1, 1};
  Size3 dilation{1, 1, 1};
  Size3 before{};
};

// tf32 rounds the factors of each product to 10 bits of mantissa, where that is faster.
enum class Precision { fp32, tf32 };

// out = last(activation(bias + weights * in) + residual). Inputs outside the tensor are zero.
struct Convolution {
  Shape in;  // with the largest batch that it will run
  Shape out;
  Window window;
  std::size_t groups = 1;
  Activation activation = Activation::linear;
  bool has_residual = false;
  Activation last = Activation::linear;  // linear unless there is a residual
  Precision precision = Precision::fp32;

  std::size_t filter_size() const { return in.channels / groups * volume(window.size); }
  bool is_depthwise() const { return groups == in.channels && groups == out.channels; }
  // The input already is the unfolded matrix.
  bool is_pointwise() const {
    return volume(window.size) * volume(window.stride) == 1 && window.before == Size3{} &&
           in.space == out.space;
  }
  double flops() const { return 2.0 * out.count() * filter_size(); }
};

// Valid only during the call that receives them.
struct Filters {
  std::span<const float> weights;  // [filter][channel of its group][x][y][z]
  std::span<const float> bias;
};

// Where a convolution's weights lie in an array: the first, and the step along each of their axes.
struct WeightLayout {
  std::ptrdiff_t first = 0, group = 0, filter = 0, tap = 0, channel = 0;

  // A row of [tap][channel] for each filter. Rows have `length` floats, and a group `rows` rows.
  static WeightLayout in_rows(const Convolution& c, std::size_t rows, std::size_t length) {
    return {0, std::ptrdiff_t(rows * length), std::ptrdiff_t(length),
            std::ptrdiff_t(c.in.channels / c.groups), 1};
  }
  // [tap][group], for one weight to a tap and a group.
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

// A convolution with its weights on the backend, in the order that suits it.
class BoundConvolution {
 public:
  virtual ~BoundConvolution() = default;
  // Floats of scratch space that `run` needs for the largest batch.
  virtual std::size_t scratch() const { return 0; }
  // `residual` is null unless the convolution has one. `out` overlaps neither input.
  virtual void run(const View& in, const View* residual, const View& out,
                   const Array<float>& scratch) = 0;
  // Takes new weights from the backend's memory. Not for one that was bound as Winograd's.
  virtual void reload(const Array<float>& /*values*/, const WeightLayout& /*layout*/) {
    throw std::logic_error("this convolution cannot take new weights");
  }
};

// One input of `combine`. Along each axis, output i reads input i * step / repeat + start.
struct Operand {
  View view;
  float scale = 1;
  Size3 step{1, 1, 1};  // 0 broadcasts
  Size3 repeat{1, 1, 1};
  Size3 start{};
  bool one_channel = false;  // channel 0 serves every channel of the output
  // Only outputs whose indices are multiples of `repeat` read it, and for the rest it is zero.
  bool sparse = false;
};

// out = activation(a + b + shift), or with `multiply`, activation(a * b + shift), where a and b are
// operands times their scales. An operand is zero past its channels and outside its cells, and so
// is a `b` with no array. This one operator copies, crops, upsamples, adds and gates. `out` may be
// the same view as a plain `a`.
struct Combination {
  Operand a;
  Operand b = {};
  bool multiply = false;
  float shift = 0;
  Activation activation = Activation::linear;
};

// Every call takes the batch from `out`.
class TensorOps {
 public:
  static std::unique_ptr<TensorOps> on_cpu(Backend& backend);
  static std::unique_ptr<TensorOps> on_opencl(opencl::Device& device);
  virtual ~TensorOps() = default;

  // The backend's own kernel, or null if it has none for this window, and `gemm` must do it.
  // `method` is not gemm; one that does not suit the convolution counts as direct. Transformed
  // weights and scratch space may take `spare_bytes` more than the plain weights do.
  virtual std::unique_ptr<BoundConvolution> bind(const Convolution& convolution,
                                                 const Filters& filters, ConvolutionMethod method,
                                                 std::size_t spare_bytes) = 0;

  // Row r of `matrix` becomes the window of output cell first + r, counted through the batch, as
  // [x][y][z][channel]. `out_space` is the output's extent.
  virtual void unfold(const View& in, const Window& window, const Size3& out_space,
                      std::size_t first, std::size_t rows, const Array<float>& matrix) = 0;

  virtual void combine(const Combination& combination, const View& out) = 0;
  // Cells outside the input are left out. A window wholly outside gives -FLT_MAX.
  virtual void max_pool(const View& in, const Window& window, const View& out) = 0;
  // The mean of each channel over all cells.
  virtual void average_pool(const View& in, const View& out) = 0;
  // Cuts each sample, in its users' order of channel then cell, into `groups` equal runs.
  virtual void softmax(const View& in, std::size_t groups, float temperature, const View& out) = 0;
  // Element cell * channels + c of each output sample is element sources[that] of the input's,
  // counted the same way.
  virtual void gather(const View& in, const Array<std::uint32_t>& sources, const View& out) = 0;
  virtual void repack(const Repacking& repacking, const Array<float>& from,
                      const Array<float>& to) = 0;

  // Each sample's potential on `grid`, in one channel.
  virtual void coulomb_grids(const MoleculeArrays& molecules, const Grid& grid, const PairLaw& law,
                             const View& out) = 0;
  // The sum of exp(-r² / width²) over each sample's atoms. An atom counts in channel c if bit c of
  // channels[its element] is set.
  virtual void density_grids(const MoleculeArrays& molecules, const Grid& grid, double width,
                             const Array<std::uint32_t>& channels, const View& out) = 0;
};

}  // namespace darkfield
