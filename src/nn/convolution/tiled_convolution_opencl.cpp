// Packs the weights of kernels/nn/convolution.cl, and launches it.
#include "nn/convolution/convolution_opencl.hpp"

namespace darkfield::opencl {
namespace {

struct ProblemArgument {
  WindowsArgument in;
  cl_uint in_group, filter_length;
  Divisor row_tiles, column_tiles, splits;
  cl_uint split_steps, pieces;
  cl_int backwards, joins;
};

struct SummedArgument {
  ViewArgument z, out;
  ActivationFormula activation;
};

// Leaves out the sums over the batch if kernels/nn/batch_sums.cl cannot take them.
Epilogue with_sums(Epilogue e, const Tiling& tiling, const ProductSize& size) {
  if (e.sums == nullptr) return e;
  const std::size_t width = e.access(size.columns).width, finishers = tiling.tile.finishers > 0
                                                                          ? tiling.tile.finishers
                                                                          : tiling.tile.group;
  const bool suits = size.groups == 1 && width > 1 && tiling.tile.columns / width <= finishers;
  e.sums->parts = suits ? tiling.row_tiles(size) * volume(e.factor) : 0;
  e.sums->partials->grow(2 * e.sums->parts * e.out.shape.channels);
  if (suits && e.sums->replaces_z) e.out = e.sums->z;
  if (!suits) e.sums = nullptr;
  return e;
}

std::string sums_options(const BatchSums& sums) {
  const int kind = sums.parts == 0             ? 0
                   : sums.z.array == nullptr   ? 1
                   : sums.out.array == nullptr ? 2
                                               : 3;
  return fmt::format(" -DSUMMING={} -DSLOPE={}", kind, family_of(sums.activation));
}

}  // namespace

TiledConvolution::TiledConvolution(Products& products, const Convolution& given,
                                   const Convolution& regrouped, std::size_t spare_bytes,
                                   std::vector<cl_int> taps)
    : products_(products),
      c_(regrouped),
      merged_(given.groups / c_.groups),
      source_channels_(given.in.channels / c_.groups),
      spare_bytes_(spare_bytes),
      weights_(products.queue) {
  for (std::size_t tap = 0; given.window.size != c_.window.size && tap < volume(c_.window.size);
       ++tap) {
    Size3 at = unflatten(tap, c_.window.size);
    at[2] -= c_.window.before[2] - given.window.before[2];
    taps.push_back(
        at[2] < given.window.size[2] ? static_cast<cl_int>(flatten(at, given.window.size)) : -1);
  }
  if (!taps.empty()) taps_ = uploaded(products.queue, taps);
  weights_.reset(floats_for(c_.out.channels * filter_length(), storage_of(c_.precision)));
}

Pass TiledConvolution::reload(const Array<float>& values, const WeightLayout& layout) {
  const Packing packing{filter_length(),
                        merged_,
                        source_channels_,
                        storage_of(c_.precision),
                        c_.precision == Precision::tf32 && products_.has_tensor_cores(c_.precision),
                        taps_.get()};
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
Pass TiledConvolution::pass(View in, std::size_t in_group, const Epilogue& epilogue) {
  ProductSize whole = size(c_.out.batch);
  const Pass pad = products_.pad_channels(c_, in);
  whole.gathers = unit_of(storage_of(c_.precision), in, in_group | group_channels()) == 1;
  return in_order(
      {pad, products_.bind(whole, c_.precision, spare_bytes_, [&](const Tiling& tiling) {
         return pass(tiling, in, in_group, epilogue);
       })});
}

Pass TiledConvolution::pass(const Tiling& tiling, const View& in, std::size_t in_group,
                            const Epilogue& asked) {
  const WindowsArgument windows(c_, in, asked.pool());
  ProductSize own = size(in.shape.batch);
  own.rows = windows.cells;
  const Epilogue epilogue = with_sums(asked, tiling, own);
  const BatchSums sums = epilogue.sums != nullptr ? *epilogue.sums : BatchSums();
  const std::size_t tiles = tiling.tiles(own), split_tiles = tiling.splits > 1 ? tiles : 0;
  const std::string options =
      fmt::format("{}{} -DWEIGHTS={}", epilogue.options(own.columns) + sums_options(sums),
                  windows_options(tiling, c_, in, in_group, volume(epilogue.pool()) == 1),
                  static_cast<int>(storage_of(c_.precision)));
  const Kernel& kernel = products_.kernel(
      "convolve", {"nn/epilogue", "nn/batch_sums", "nn/tile_epilogue", "nn/convolution"}, tiling,
      options);
  products_.scratch.grow(split_tiles * tiling.splits * tiling.tile.rows * tiling.tile.columns);
  const bool backwards = products_.runs_backwards();
  const auto launch = [&](std::size_t groups, bool joins) -> Pass {
    const ProblemArgument problem{windows,
                                  narrow(in_group),
                                  narrow(filter_length()),
                                  Divisor(tiling.row_tiles(own)),
                                  Divisor(tiling.column_tiles(own)),
                                  Divisor(tiling.splits),
                                  narrow(tiling.split_steps),
                                  narrow(tiling.pieces(own)),
                                  backwards,
                                  joins};
    const bool splits = split_tiles > 0;
    return kernel.bind_groups(
        groups, problem, weights_, *in.array, splits ? &products_.scratch : nullptr,
        splits ? &products_.arrivals(tiles) : nullptr, epilogue.argument(own.columns),
        epilogue.bias, epilogue.residual.array, epilogue.out.array, epilogue.resampled.array,
        SummedArgument{ViewArgument(sums.z), ViewArgument(sums.out), formula(sums.activation)},
        sums.z.array, sums.out.array, sums.kept, sums.partials);
  };
  const bool joins_later = split_tiles > 0 && tiling.engine == Engine::portable;
  return in_order(
      {launch(tiling.work_groups(own, products_.queue.cl().description.compute_units), false),
       joins_later ? launch(tiles, true) : nullptr});
}

}  // namespace darkfield::opencl
