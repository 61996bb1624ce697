// What the launchers of convolutions share.
#pragma once

#include "nn/convolution/products_opencl.hpp"

namespace darkfield::opencl {

// What kernels/nn/epilogue.cl and tile_epilogue.cl do with a convolution's sums.
struct Epilogue : FusedOutputs {
  struct Argument {
    ViewArgument out, residual, resampled;
    Triple residual_step, factor;
    ActivationFormula activation, last;
    cl_uint filters, out_group;
  };
  enum class Placing { in_order, sampled, pooled, phased };

  const Array<float>* bias = nullptr;
  Activation activation = Activation::linear;
  std::size_t out_group = 0;  // if groups are not side by side, the distance between them

  static Epilogue of(const Convolution& c, const Array<float>& bias, const View* residual,
                     const View& out) {
    return {{.out = out, .residual = residual != nullptr ? *residual : View{}, .last = c.last},
            &bias,
            c.activation};
  }
  // Stores the raw sums as [group][cell][filter].
  static Epilogue bare(std::size_t cells, std::size_t filters, const Array<float>& out) {
    return {{.out = dense_view(out, {1, filters, {1, 1, cells}})},
            nullptr,
            Activation::linear,
            cells * filters};
  }

  Placing placing() const {
    if (resampling != Resampling::repeated)
      return resampling == Resampling::pooled ? Placing::pooled : Placing::phased;
    const bool adds_plainly =
        residual.array == nullptr ||
        (residual.shape.space == out.shape.space && residual.shape.channels >= out.shape.channels);
    return resampled.array == nullptr && adds_plainly ? Placing::in_order : Placing::sampled;
  }
  Size3 pool() const { return placing() == Placing::pooled ? factor : Size3{1, 1, 1}; }

  // `filters` are those of a group.
  Access access(std::size_t filters) const {
    const BatchSums none, &own = sums != nullptr ? *sums : none;
    return Access({out, residual, resampled, own.z, own.out},
                  placing() == Placing::phased ? filters / volume(factor) : filters);
  }
  std::string options(std::size_t filters) const {
    return fmt::format("{} -DPLACING={} -DBIASED={:d} -DFIRST={} -DADDS={:d} -DLAST={}",
                       access(filters).options(), static_cast<int>(placing()), bias != nullptr,
                       family_of(activation), residual.array != nullptr,
                       family_of(residual.array != nullptr ? last : Activation::linear));
  }
  Argument argument(std::size_t filters) const {
    return {
        ViewArgument(out),     ViewArgument(residual), ViewArgument(resampled),
        triple(residual_step), triple(factor),         formula(activation),
        formula(last),         narrow(filters),        narrow(out_group > 0 ? out_group : filters)};
  }
};

// The implicit GEMM of kernels/nn/convolution.cl, with its packed weights.
class TiledConvolution {
 public:
  // Splits the depth only if the parts fit in `spare_bytes`. `regrouped` is as in Products, and may
  // have a wider window. `taps` are as in Packing.
  TiledConvolution(Products& products, const Convolution& given, const Convolution& regrouped,
                   std::size_t spare_bytes, std::vector<cl_int> taps = {});

  void load(std::span<const float> values, const WeightLayout& layout);
  Pass reload(const Array<float>& values, const WeightLayout& layout);
  // `in_group` is the distance between the inputs of consecutive groups, after merging.
  Pass pass(View in, std::size_t in_group, const Epilogue& epilogue);
  Pass pass(const Tiling& tiling, const View& in, std::size_t in_group, const Epilogue& asked);
  std::size_t group_channels() const { return c_.in.channels / c_.groups; }

 private:
  std::size_t filter_length() const {
    return round_up(c_.filter_size(), 4 * values_per_float(storage_of(c_.precision)));
  }
  ProductSize size(std::size_t batch) const {
    return {c_.groups, batch * c_.out.cells(), c_.out.channels / c_.groups, c_.filter_size()};
  }

  Products& products_;
  Convolution c_;
  std::size_t merged_, source_channels_, spare_bytes_;
  Array<float> weights_;
  std::shared_ptr<Array<cl_int>> taps_;
};

// How repacked weights are stored. A Repacking's sizes are those after merging.
struct Packing {
  std::size_t length = 0;  // of a filter with its padding, if it has any
  std::size_t merged = 1, source_channels = SIZE_MAX;
  Storage storage = Storage::float32;
  bool to_tf32 = false;
  // If a group's filters are [phase][filter]: for each phase and tap, the source's tap or -1.
  const Array<cl_int>* taps = nullptr;
};
Pass repack(Kernels& kernels, const Repacking& repacking, const Packing& packing,
            const Array<float>& from, const Array<float>& to);

// The kernels unroll a row of the window, so they take none that is very long.
inline bool is_for_depthwise_kernels(const Convolution& c) {
  return c.groups > 1 && c.is_depthwise() && c.window.reach(2) < 32;
}
std::unique_ptr<BoundConvolution> bind_depthwise(Products& products, const Convolution& c,
                                                 const Filters& filters, bool back);
Pass depthwise_weight_gradient(Products& products, const Convolution& c, const View& in,
                               const View& out_gradient, const Array<float>& gradients,
                               std::size_t first);
// Adds the `parts` of a weight gradient, which are in the scratch space and are those of
// `regrouped`, to `gradients`.
Pass add_parts(Products& products, const Convolution& c, const Convolution& regrouped,
               std::size_t parts, const Array<float>& gradients, std::size_t first);

// These do what ConvolutionOps says.
std::unique_ptr<BoundConvolution> bind_own_convolution(Products& products, const Convolution& c,
                                                       const Filters& filters,
                                                       ConvolutionMethod method,
                                                       std::size_t spare_bytes);
std::unique_ptr<BoundConvolution> bind_input_gradient(Products& products, const Convolution& c,
                                                      std::size_t spare_bytes);
Pass normalize(Products& products, const Normalization& n, bool learning,
               const NormalizedTensors& t, const Array<float>& values);
Pass normalize_back(Products& products, const Normalization& n, const NormalizedTensors& t,
                    const View& gradient, const Array<float>& gradients);
Pass weight_gradient(Products& products, const Convolution& c, const View& in,
                     const View& out_gradient, const Array<float>& gradients, std::size_t first);
Pass tiled_weight_gradient(Products& products, const Tiling& tiling, const Convolution& c,
                           const Convolution& regrouped, const View& in, const View& out_gradient,
                           const Array<float>& gradients, std::size_t first);

}  // namespace darkfield::opencl
