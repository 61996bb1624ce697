// Launches kernels/nn/weight_gradient.cl and add_parts.cl.
#include "nn/convolution/convolution_opencl.hpp"

namespace darkfield::opencl {
namespace {

struct GradientArgument {
  WindowsArgument in;
  ViewArgument gradient;
  cl_uint filters;
  Divisor groups, column_tiles, row_tiles;
  cl_uint split_steps;
};

ProductSize gradient_size(const Convolution& c, std::size_t merged) {
  return {c.groups / merged, merged * c.filter_size(), merged * c.out.channels / c.groups,
          c.out.batch * c.out.cells(), true};
}

}  // namespace

Pass add_parts(Products& products, const Convolution& c, std::size_t merged, std::size_t parts,
               const Array<float>& gradients, std::size_t first) {
  Kernel& sum = products.kernels.get("add_parts", {"common", "reduce", "nn/add_parts"}, "",
                                     products.kernels.line());
  const std::size_t size = c.out.channels * c.filter_size();
  const std::size_t lanes = std::min<std::size_t>(sum.group(), parts > 64  ? 8
                                                               : parts > 8 ? 32
                                                                           : 1024);
  const Triple group =
      triple({volume(c.window.size), c.in.channels / c.groups, c.out.channels / c.groups});
  return sum.bind_groups(ceil_div(size, lanes), narrow(size), narrow(parts), narrow(lanes),
                         narrow(merged), group[0], group[1], group[2], products.scratch, gradients,
                         narrow(first));
}

Pass tiled_weight_gradient(Products& products, const Tiling& tiling, Convolution c, const View& in,
                           const View& out_gradient, const Array<float>& gradients,
                           std::size_t first) {
  const std::size_t merged = groups_to_merge(c);
  const ProductSize size = gradient_size(c, merged);
  const Pass sum = add_parts(products, c, merged, tiling.splits, gradients, first);
  c.groups /= merged;
  const std::string options = fmt::format(
      "{}{} -DTRANSPOSED -DGRADIENT={} -DGRADIENT_GATHERS={:d}", Access({}, size.columns).options(),
      windows_options(tiling, c, in, 0), static_cast<int>(out_gradient.storage),
      gathers(tiling, out_gradient, size.columns));
  const GradientArgument problem{{c, in},
                                 ViewArgument(out_gradient),
                                 narrow(size.columns),
                                 Divisor(size.groups),
                                 Divisor(tiling.column_tiles(size)),
                                 Divisor(tiling.row_tiles(size)),
                                 narrow(tiling.split_steps)};
  products.scratch.grow(tiling.splits * size.groups * size.rows * size.columns);
  return in_order({products.kernel("weight_gradient", {"nn/weight_gradient"}, tiling, options)
                       .bind_groups(tiling.splits * tiling.tiles(size), problem, *in.array,
                                    *out_gradient.array, products.scratch),
                   sum});
}

Pass weight_gradient(Products& products, const Convolution& c, const View& in,
                     const View& out_gradient, const Array<float>& gradients, std::size_t first) {
  if (is_for_depthwise_kernels(c))
    return depthwise_weight_gradient(products, c, in, out_gradient, gradients, first);
  return products.bind(
      gradient_size(c, groups_to_merge(c)), c.precision, SIZE_MAX, [&](const Tiling& tiling) {
        return tiled_weight_gradient(products, tiling, c, in, out_gradient, gradients, first);
      });
}

}  // namespace darkfield::opencl
