// Launches kernels/nn/normalization.cl.
#include <bit>

#include "nn/convolution/convolution_opencl.hpp"

namespace darkfield::opencl {
namespace {

struct LayerArgument {
  ViewArgument sums, out, residual, gradient;
  Triple residual_step;
  ActivationFormula activation, last;
  cl_uint cells, lanes, parts, biases;
  cl_int is_shifted;
};

// The launches of one layer, forward or back.
class NormalizationLaunches {
 public:
  NormalizationLaunches(Products& products, const Normalization& n,
                        const NormalizedTensors& tensors, const View& gradient)
      : products_(products),
        t_(tensors),
        access_({t_.sums, t_.out, t_.residual, gradient}),
        options_(
            fmt::format(" -DBATCH_NORM={:d} -DFIRST={}", n.batch_norm, family_of(n.activation))),
        layer_{ViewArgument(t_.sums),
               ViewArgument(t_.out),
               ViewArgument(t_.residual),
               ViewArgument(gradient),
               triple(n.residual_step),
               formula(n.activation),
               formula(n.last),
               narrow(t_.sums.shape.batch * t_.sums.shape.cells()),
               0,
               0,
               narrow(n.biases),
               1} {
    if (t_.taken == nullptr) return;
    layer_.parts = narrow(t_.taken->parts);
    layer_.is_shifted = 0;
  }

  // The first stage of a reduction over the batch, into the scratch space.
  template <class... Args>
  Pass on_parts(std::string_view name, const Args&... args) {
    if (t_.taken != nullptr) return {};
    constexpr std::size_t kFewestCells = 4, kMostCells = 512, kGroupsToAUnit = 8;
    const Kernel& sum = kernel(name);
    const std::size_t runs = t_.sums.shape.channels / access_.width,
                      lanes = std::min({std::bit_ceil(runs), sum.group(), std::size_t{16}});
    const std::size_t across = ceil_div(runs, lanes),
                      rounds = ceil_div(layer_.cells, sum.group() / lanes);
    const std::size_t parts =
        std::clamp(kGroupsToAUnit * products_.queue.cl().description.compute_units / across,
                   ceil_div(rounds, kMostCells), ceil_div(rounds, kFewestCells));
    layer_.lanes = narrow(lanes);
    layer_.parts = narrow(parts);
    products_.scratch.grow(2 * parts * t_.sums.shape.channels);
    return sum.bind_groups(across * parts, layer_, *t_.sums.array, args..., products_.scratch);
  }

  // The second, a work-group to a channel.
  template <class... Args>
  Pass on_channels(std::string_view name, const Args&... args) {
    return kernel(name).bind_groups(t_.sums.shape.channels, layer_,
                                    t_.taken != nullptr ? *t_.taken->partials : products_.scratch,
                                    args..., *t_.kept);
  }

  template <class... Args>
  Pass on_values(std::string_view name, const Args&... args) {
    const std::size_t runs = t_.sums.shape.channels / access_.width;
    return kernel(name).bind_items(layer_.cells * runs, layer_, Divisor(runs), *t_.sums.array,
                                   *t_.kept, args...);
  }

 private:
  Kernel& kernel(std::string_view name) {
    return tensor_kernel(products_.kernels, name, "nn/normalization", access_, options_);
  }

  Products& products_;
  const NormalizedTensors& t_;
  Access access_;
  std::string options_;
  LayerArgument layer_;
};

}  // namespace

Pass normalize(Products& products, const Normalization& n, bool learning,
               const NormalizedTensors& t, const Array<float>& values) {
  NormalizationLaunches launches(products, n, t, {});
  return in_order({n.batch_norm && learning ? launches.on_parts("sum_moments") : nullptr,
                   launches.on_channels("keep_moments", float{Normalization::kEpsilon},
                                        float{Normalization::kRolling}, *t.sums.array, values),
                   launches.on_values("normalize_forward", t.residual.array, *t.out.array)});
}

Pass normalize_back(Products& products, const Normalization& n, const NormalizedTensors& t,
                    const View& gradient, const Array<float>& gradients) {
  // The convolution that took the sums has also applied the slope.
  Normalization rest = n;
  if (t.taken != nullptr) rest.activation = Activation::linear;
  NormalizationLaunches launches(products, rest, t, gradient);
  return in_order(
      {launches.on_parts("sum_gradients", *t.kept, *t.out.array, *gradient.array),
       launches.on_channels("keep_gradients", gradients),
       n.batch_norm ? launches.on_values("batch_norm_back", *gradient.array) : nullptr});
}

}  // namespace darkfield::opencl
