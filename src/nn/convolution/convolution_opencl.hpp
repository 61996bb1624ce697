// What the launchers of convolutions share, and the structs of kernels/nn/epilogue.cl.
#pragma once

#include "nn/convolution/convolution_ops.hpp"
#include "nn/ops/view_opencl.hpp"

namespace darkfield::opencl {

// Asynchronous copies and tf32 came with Ampere.
inline bool has_tensor_cores(const DeviceDescription& device) {
  return device.nvidia_generation >= 8;
}

// For kernels/nn/tile_copy.cl and kernels/nn/tensor_cores.cl.
inline std::string tile_options(const DeviceDescription& device, bool tf32) {
  if (!has_tensor_cores(device)) return "";
  return tf32 ? " -DASYNC_COPY -DTENSOR_CORES" : " -DASYNC_COPY";
}

struct EpilogueArgument {
  ActivationFormula activation = {}, last = {};
  cl_uint filters = 0;
  cl_uint out_offset = 0, out_pitch = 0, out_group = 0;
  cl_uint residual_offset = 0, residual_pitch = 0;
  cl_int has_bias = 0, has_residual = 0, aligned = 0;
};

// An epilogue and its three buffers. OpenCL needs a valid buffer even for the unused ones.
struct Epilogue {
  EpilogueArgument argument;
  const Array<float>& bias;
  const Array<float>& residual;
  const Array<float>& out;

  static Epilogue of(const Convolution& c, const Array<float>& bias, const View* residual,
                     const View& out) {
    const std::size_t filters = c.out.channels / c.groups;
    const View& skip = residual != nullptr ? *residual : out;
    return {{formula(c.activation), formula(c.last), narrow(filters), narrow(out.offset),
             narrow(out.pitch), narrow(filters), narrow(skip.offset), narrow(skip.pitch), 1,
             residual != nullptr, filters % 4 == 0 && in_fours({out, skip})},
            bias,
            *skip.array,
            *out.array};
  }

  // Stores the raw sums as [group][cell][filter]. `filters` is a multiple of four.
  static Epilogue bare(std::size_t cells, std::size_t filters, const Array<float>& out) {
    const EpilogueArgument stores{.filters = narrow(filters),
                                  .out_pitch = narrow(filters),
                                  .out_group = narrow(cells * filters),
                                  .aligned = 1};
    return {stores, out, out, out};
  }
};

// The implicit GEMM of kernels/nn/convolution.cl: its packed weights and its choice of tile.
class TiledProduct {
 public:
  // Fills one filter's weights, as [tap][channel].
  using FilterSource = std::function<void(std::size_t filter, std::span<float>)>;

  // Whether the kernel can do this window, on a device with these tiles.
  static bool suits(const Convolution& convolution, Queue& queue, const Kernels& kernels);

  // Uses split-K only if the partial sums fit in `spare_bytes`.
  TiledProduct(Queue& queue, Kernels& kernels, const Convolution& convolution,
               std::size_t spare_bytes, const FilterSource& source);

  std::size_t scratch() const {
    return splits_ > 1 ? splits_ * c_.groups * c_.out.batch * c_.out.cells() * stored_filters() : 0;
  }
  // `group_stride` is the distance between the inputs of consecutive groups, in floats.
  Pass pass(const View& in, std::size_t group_stride, const Epilogue& epilogue,
            const Array<float>& scratch);
  Pass reload(const Array<float>& values, const WeightLayout& layout);

 private:
  struct Tap {
    cl_int cell, channel;
    cl_uint bits, padding;
  };

  static bool fits(const ProductTile& tile, const Queue& queue, const Kernels& kernels);

  std::size_t filters() const { return c_.out.channels / c_.groups; }
  std::size_t stored_filters() const { return round_up(filters(), 4); }
  Kernel& kernel(const ProductTile& tile, bool fours);
  void choose_tiles(std::size_t spare_bytes);
  void send_weights(const FilterSource& source);
  std::shared_ptr<Array<Tap>> taps(std::size_t width);

  Queue& queue_;
  Kernels& kernels_;
  Convolution c_;
  bool tensor_cores_;
  std::size_t depth_;
  ProductTile tile_;
  std::size_t splits_ = 1;
  std::size_t split_depth_ = 0;
  Array<float> weights_;
};

// These do what ConvolutionOps says. `scratch` grows as needed.
std::unique_ptr<BoundConvolution> bind_own_convolution(Queue& queue, Kernels& kernels,
                                                       const Convolution& c, const Filters& filters,
                                                       ConvolutionMethod method,
                                                       std::size_t spare_bytes);
Pass repack(Kernels& kernels, const Repacking& repacking, bool to_tf32, const Array<float>& from,
            const Array<float>& to);
Pass weight_gradient(Queue& queue, Kernels& kernels, const Convolution& c, const View& in,
                     const View& out_gradient, const Array<float>& gradients, std::size_t first,
                     Array<float>& scratch);

}  // namespace darkfield::opencl
