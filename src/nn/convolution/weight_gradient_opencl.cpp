// Launches kernels/nn/weight_gradient.cl and add_parts.cl.
#include "nn/convolution/convolution_opencl.hpp"

namespace darkfield::opencl {
namespace {

struct GradientArgument {
  WindowsArgument in;
  ViewArgument gradient;
  cl_uint filters;
  Divisor groups, column_tiles, row_tiles;
  cl_uint split_steps, pieces;
};

ProductSize gradient_size(const Convolution& c) {
  return {c.groups, c.filter_size(), c.out.channels / c.groups, c.out.batch * c.out.cells(), true};
}

}  // namespace

Pass add_parts(Products& products, const Convolution& c, const Convolution& regrouped,
               std::size_t parts, const Array<float>& gradients, std::size_t first) {
  Kernel& sum = products.kernels.get("add_parts", {"common", "reduce", "nn/add_parts"}, "",
                                     products.kernels.line());
  const std::size_t size = c.out.channels * c.filter_size();
  const std::size_t lanes = std::min<std::size_t>(sum.group(), parts > 64  ? 8
                                                               : parts > 8 ? 32
                                                                           : 1024);
  return sum.bind_groups(ceil_div(size, lanes), narrow(size), narrow(parts), narrow(lanes),
                         narrow(c.groups / regrouped.groups), narrow(volume(c.window.size)),
                         narrow(c.in.channels / c.groups), narrow(regrouped.in.channels / c.groups),
                         narrow(c.out.channels / c.groups), products.scratch, gradients,
                         narrow(first));
}

Pass tiled_weight_gradient(Products& products, const Tiling& tiling, const Convolution& c,
                           const Convolution& regrouped, const View& in, const View& out_gradient,
                           const Array<float>& gradients, std::size_t first) {
  const ProductSize size = gradient_size(regrouped);
  const std::string options = fmt::format(
      "{}{} -DTRANSPOSED -DGRADIENT={} -DGRADIENT_UNIT={}", Access({}, size.columns).options(),
      windows_options(tiling, regrouped, in, 0), static_cast<int>(out_gradient.storage),
      unit_of(tiling.storage, out_gradient, size.columns));
  const GradientArgument problem{{regrouped, in},
                                 ViewArgument(out_gradient),
                                 narrow(size.columns),
                                 Divisor(size.groups),
                                 Divisor(tiling.column_tiles(size)),
                                 Divisor(tiling.row_tiles(size)),
                                 narrow(tiling.split_steps),
                                 narrow(tiling.pieces(size))};
  products.scratch.grow(tiling.splits * size.groups * size.rows * size.columns);
  return in_order(
      {products.kernel("weight_gradient", {"nn/weight_gradient"}, tiling, options)
           .bind_groups(tiling.work_groups(size, products.queue.cl().description.compute_units),
                        problem, *in.array, *out_gradient.array, products.scratch),
       add_parts(products, c, regrouped, tiling.splits, gradients, first)});
}

Pass weight_gradient(Products& products, const Convolution& c, const View& in,
                     const View& out_gradient, const Array<float>& gradients, std::size_t first) {
  if (is_for_depthwise_kernels(c))
    return depthwise_weight_gradient(products, c, in, out_gradient, gradients, first);
  const Convolution regrouped = products.regrouped(c);
  View padded = in;
  const Pass pad = products.pad_channels(regrouped, padded);
  ProductSize size = gradient_size(regrouped);
  const Storage storage = storage_of(c.precision);
  size.gathers = unit_of(storage, padded, regrouped.in.channels / size.groups) == 1 ||
                 unit_of(storage, out_gradient, size.columns) == 1;
  return in_order({pad, products.bind(size, c.precision, SIZE_MAX, [&](const Tiling& tiling) {
                     return tiled_weight_gradient(products, tiling, c, regrouped, padded,
                                                  out_gradient, gradients, first);
                   })});
}

}  // namespace darkfield::opencl
