// The matrix product inside a convolution: its weights on the device, and its choice of tiles.
#pragma once

#include <functional>

#include "nn/convolution/convolution_opencl.hpp"

namespace darkfield::opencl {

class TiledProduct {
 public:
  // Fills one filter's weights, as [tap][channel].
  using FilterSource = std::function<void(std::size_t filter, std::span<float>)>;

  // Whether the kernel can do this window, on a device with these tiles.
  static bool suits(const Convolution& convolution, Queue& queue, const Kernels& kernels);

  // It splits the depth only if the parts fit in `spare_bytes`.
  TiledProduct(Queue& queue, Kernels& kernels, const Convolution& convolution,
               std::size_t spare_bytes, const FilterSource& source);

  std::size_t scratch() const {
    return splits_ > 1 ? splits_ * c_.groups * c_.out.batch * c_.out.cells() * stored_filters() : 0;
  }
  // Each group's input lies `group_stride` elements after the last's.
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

}  // namespace darkfield::opencl
