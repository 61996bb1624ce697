// A backend's tiled matrix products: which engine runs them, and what their launches share.
#pragma once

#include "device/opencl/divisor.hpp"
#include "nn/convolution/tiling.hpp"
#include "nn/ops/view_opencl.hpp"

namespace darkfield::opencl {

// Windows in kernels/nn/product/windows.cl, of one group of `c`, through the batch of `in`.
struct WindowsArgument {
  // Its rows come in whole pools of output cells.
  WindowsArgument(const Convolution& c, const View& in, const Size3& pool = {1, 1, 1});

  ViewArgument view;
  WindowArgument window;
  Divisor out_x, out_y, out_z, taps_y, taps_z, channels;
  cl_uint cells, depth;
};

// The floats of a tile that a copy from `view` fills. `run` is the channels of a group, or'ed with
// any other count of values that a copy may start at.
std::size_t unit_of(Storage tiles, const View& view, std::size_t run);
// `in_order` is false if the rows come in pools.
std::string windows_options(const Tiling& tiling, const Convolution& c, const View& in,
                            std::size_t run, bool in_order = true);

class Products {
 public:
  using Bind = std::function<Pass(const Tiling&)>;

  Products(Queue& on, Kernels& built);

  // Calls `bind` with the best tiling. An engine whose kernel does not build, or that gets a small
  // product wrong, gives way to the next for the life of the backend.
  Pass bind(const ProductSize& size, Precision precision, std::size_t spare_bytes,
            const Bind& bind);
  Engine engine() const { return best_; }
  bool has_tensor_cores(Precision precision) const {
    return precision != Precision::fp32 && best_ >= Engine::warps;
  }

  // `own_files` follow those of kernels/nn/product.
  Kernel& kernel(std::string_view name, std::initializer_list<std::string_view> own_files,
                 const Tiling& tiling, const std::string& options);

  // How `c` is multiplied: narrow groups are merged, and a large input whose channels would have to
  // be gathered has them padded.
  Convolution regrouped(const Convolution& c) const;
  // Replaces `in` by a copy that suits `regrouped`, unless it does already or is too small to gain.
  Pass pad_channels(const Convolution& regrouped, View& in);

  // Each convolution takes its tiles in the opposite order to the one bound before it, and so
  // starts on what is still in the cache.
  bool runs_backwards() { return backwards_ = !backwards_; }

  // For each tile of a split product, a counter that is zero between launches.
  const Array<cl_uint>& arrivals(std::size_t tiles);

  Queue& queue;
  Kernels& kernels;
  Array<float> scratch;  // not preserved between operators

 private:
  bool gains_by_padding(const Convolution& c) const;
  bool multiplies_rightly(Tiling tiling, Precision precision, bool transposed);

  Engine best_;
  bool backwards_ = false;
  std::size_t group_limit_;
  std::set<std::tuple<Engine, Precision, bool>> checked_;
  Array<cl_uint> arrivals_;
  Array<float> padded_;
};

}  // namespace darkfield::opencl
