// Packs the weights of kernels/nn/convolution.cl, and launches it.
#include "nn/convolution/convolution_opencl.hpp"

namespace darkfield::opencl {
namespace {

struct ProblemArgument {
  WindowsArgument in;
  cl_uint in_group, filter_length;
  Divisor row_tiles, column_tiles, splits;
  cl_uint split_steps;
  cl_int joins;
};

}  // namespace

TiledConvolution::TiledConvolution(Products& products, const Convolution& convolution,
                                   std::size_t spare_bytes, std::size_t merged)
    : products_(products),
      c_(convolution),
      merged_(merged),
      spare_bytes_(spare_bytes),
      weights_(products.queue) {
  c_.groups /= merged;
  weights_.reset(floats_for(c_.out.channels * filter_length(), storage_of(c_.precision)));
}

Pass TiledConvolution::reload(const Array<float>& values, const WeightLayout& layout,
                              const Array<cl_int>* taps) {
  const Packing packing{filter_length(), merged_, storage_of(c_.precision),
                        c_.precision == Precision::tf32 && products_.has_tensor_cores(c_.precision),
                        taps};
  return repack(
      products_.kernels,
      {c_, layout, WeightLayout::in_rows(c_, c_.out.channels / c_.groups, filter_length())},
      packing, values, weights_);
}

void TiledConvolution::load(std::span<const float> values, const WeightLayout& layout) {
  Array<float> sent(products_.queue);
  sent.upload(values);
  reload(sent, layout)();
}

// The tiling is that of the largest batch, so that a sample's bits do not depend on its batch.
Pass TiledConvolution::pass(const View& in, std::size_t in_group, const Epilogue& epilogue) {
  return products_.bind(size(c_.out.batch), c_.precision, spare_bytes_,
                        [&](const Tiling& tiling) { return pass(tiling, in, in_group, epilogue); });
}

Pass TiledConvolution::pass(const Tiling& tiling, const View& in, std::size_t in_group,
                            const Epilogue& epilogue) {
  const WindowsArgument windows(c_, in, epilogue.pool());
  ProductSize own = size(in.shape.batch);
  own.rows = windows.cells;
  const std::size_t tiles = tiling.tiles(own), split_tiles = tiling.splits > 1 ? tiles : 0;
  const std::string options = fmt::format("{}{} -DWEIGHTS={}", epilogue.options(own.columns),
                                          windows_options(tiling, c_, in, in_group),
                                          static_cast<int>(storage_of(c_.precision)));
  const Kernel& kernel = products_.kernel(
      "convolve", {"nn/epilogue", "nn/tile_epilogue", "nn/convolution"}, tiling, options);
  products_.scratch.grow(split_tiles * tiling.splits * tiling.tile.rows * tiling.tile.columns);
  const auto launch = [&](std::size_t groups, bool joins) -> Pass {
    const ProblemArgument problem{windows,
                                  narrow(in_group),
                                  narrow(filter_length()),
                                  Divisor(tiling.row_tiles(own)),
                                  Divisor(tiling.column_tiles(own)),
                                  Divisor(tiling.splits),
                                  narrow(tiling.split_steps),
                                  joins};
    return kernel.bind_groups(
        groups, problem, weights_, *in.array, products_.scratch,
        products_.arrivals(split_tiles + 1), epilogue.argument(own.columns),
        epilogue.or_any(epilogue.bias), epilogue.or_any(epilogue.residual.array),
        epilogue.or_any(epilogue.out.array), epilogue.or_any(epilogue.resampled.array));
  };
  const bool joins_later = split_tiles > 0 && tiling.engine == Engine::portable;
  return in_order(
      {launch(tiles * tiling.splits, false), joins_later ? launch(tiles, true) : nullptr});
}

}  // namespace darkfield::opencl
