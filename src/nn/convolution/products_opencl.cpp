#include "nn/convolution/products_opencl.hpp"

#include "nn/convolution/convolution_opencl.hpp"

namespace darkfield::opencl {
namespace {

Engine first_engine(const DeviceDescription& device, const NetworkTuning& tuning) {
  if (tuning.engine) return *tuning.engine;
  if (device.nvidia_generation == 9) return Engine::warpgroups;
  return device.nvidia_generation >= 8 ? Engine::warps : Engine::portable;
}

Engine next_engine(Engine engine) {
  return static_cast<Engine>(static_cast<int>(engine) - 1);
}

std::string_view file_of(Engine engine) {
  if (engine == Engine::warpgroups) return "nn/product/warpgroups";
  return engine == Engine::warps ? "nn/product/warps" : "nn/product/lanes";
}

// Whether 16 bytes of a window are always two cells of four channels, both inside or both outside.
bool copies_pairs(const Convolution& c, const View& in) {
  const Window& w = c.window;
  return in.storage != Storage::float32 && c.groups == 1 && in.pitch == 4 && c.in.channels == 4 &&
         in.offset % 8 == 0 && w.dilation[2] == 1 &&
         (w.size[2] | w.stride[2] | w.before[2] | c.in.space[2]) % 2 == 0;
}

}  // namespace

WindowsArgument::WindowsArgument(const Convolution& c, const View& in, const Size3& pool)
    : view(in),
      window(c.window),
      out_x(ceil_div(c.out.space[0], pool[0])),
      out_y(ceil_div(c.out.space[1], pool[1])),
      out_z(ceil_div(c.out.space[2], pool[2])),
      taps_y(c.window.size[1]),
      taps_z(c.window.size[2]),
      channels(c.in.channels / c.groups),
      cells(narrow(in.shape.batch * out_x.value * out_y.value * out_z.value * volume(pool))),
      depth(narrow(c.filter_size())) {}

std::size_t unit_of(Storage tiles, const View& view, std::size_t run) {
  run |= view.offset | view.pitch;
  if (tiles == Storage::float32) return run % 4 == 0 ? 4 : 1;
  return view.storage != tiles || run % 4 != 0 ? 1 : run % 8 != 0 ? 2 : 4;
}

std::string windows_options(const Tiling& tiling, const Convolution& c, const View& in,
                            std::size_t run, bool in_order) {
  return fmt::format(" -DAXES={} -DPOINTWISE={:d} -DINPUT={} -DUNIT={}", c.axes(),
                     in_order && c.is_pointwise(), static_cast<int>(in.storage),
                     copies_pairs(c, in) && in.storage == tiling.storage
                         ? 4
                         : unit_of(tiling.storage, in, run | c.in.channels / c.groups));
}

Products::Products(Queue& on, Kernels& built)
    : queue(on),
      kernels(built),
      scratch(on),
      best_(first_engine(on.cl().description, built.tuning().of<NetworkTuning>())),
      group_limit_(on.cl().description.max_group),
      arrivals_(on),
      padded_(on) {
  scratch.reset(0);
}

Kernel& Products::kernel(std::string_view name, std::initializer_list<std::string_view> own_files,
                         const Tiling& tiling, const std::string& options) {
  const ProductTile& tile = tiling.tile;
  std::string all = fmt::format(
      "{} -DENGINE={} -DTILE={} -DROWS={} -DCOLUMNS={} -DSPAN={} -DSTAGES={} -DROW_BYTES={}",
      options, static_cast<int>(tiling.engine), static_cast<int>(tiling.storage), tile.rows,
      tile.columns, tile.span, tile.stages, tile.row_bytes);
  if (tiling.engine == Engine::warpgroups) {
    const std::size_t registers = kHopperRegisters / (tiling.resident() * tile.items()) / 8 * 8;
    all +=
        fmt::format("{} -cl-nv-maxrregcount={}", kForHopper, std::min<std::size_t>(registers, 255));
  }
  if (tile.fetchers > 0)
    all += fmt::format(" -DFETCHERS={} -DFINISHERS={}", tile.fetchers, tile.finishers);
  std::vector<std::string_view> files{"common", "nn/storage", "nn/tensor", "nn/product/pipeline"};
  if (tiling.engine >= Engine::warps) files.emplace_back("nn/product/fragments");
  files.insert(files.end(), {file_of(tiling.engine), "nn/product/staging", "nn/product/windows"});
  files.insert(files.end(), own_files);
  files.emplace_back(tile.fetchers > 0 ? "nn/product/by_role" : "nn/product/in_step");
  return kernels.get_exactly(name, files, all, tile.items());
}

bool Products::gains_by_padding(const Convolution& c) const {
  const std::size_t values = c.in.batch * c.in.cells() * round_up(c.in.channels, 4);
  const bool fits =
      2 * values <= std::min<std::size_t>(queue.cl().description.max_buffer_bytes, INT32_MAX);
  return fits && storage_of(c.precision) != Storage::float32 && c.groups == 1 &&
         volume(c.window.size) > 1 &&
         c.out.batch * c.out.cells() * c.filter_size() >=
             kernels.tuning().of<NetworkTuning>().pad_values;
}

Convolution Products::regrouped(const Convolution& c) const {
  Convolution own = c;
  own.groups /= groups_to_merge(c);
  if (gains_by_padding(c)) own.in.channels = round_up(c.in.channels, 4);
  return own;
}

Pass Products::pad_channels(const Convolution& regrouped, View& in) {
  const Storage storage = storage_of(regrouped.precision);
  const bool suits = in.storage == storage && Access({in}).width > 1;
  const bool may_stay = in.shape.channels % 4 != 0 || suits || !gains_by_padding(regrouped);
  if (in.shape.channels >= regrouped.in.channels && may_stay) return {};
  backwards_ = false;
  const View from = in;
  in.shape.channels = regrouped.in.channels;
  in = scratch_view(padded_, in.shape, storage);
  const std::size_t items = in.shape.count() / 4;
  return tensor_kernel(kernels, "pad_channels", "nn/pad_channels", Access({in}),
                       fmt::format(" -DINPUT={}", static_cast<int>(from.storage)))
      .bind_items(items, narrow(items), Divisor(in.shape.channels / 4), ViewArgument(from),
                  *from.array, padded_);
}

const Array<cl_uint>& Products::arrivals(std::size_t tiles) {
  if (arrivals_.size() < tiles) arrivals_.upload(std::vector<cl_uint>(std::bit_ceil(tiles)));
  return arrivals_;
}

Pass Products::bind(const ProductSize& size, Precision precision, std::size_t spare_bytes,
                    const Bind& bind) {
  const DeviceDescription& device = queue.cl().description;
  // wgmma cannot transpose tf32.
  Engine engine = precision == Precision::fp32                      ? Engine::async_copies
                  : precision == Precision::tf32 && size.transposed ? Engine::warps
                                                                    : Engine::warpgroups;
  while (true) {
    engine = std::min(engine, best_);
    const TilingLimits limits{
        device.compute_units,
        engine == Engine::warpgroups ? kHopperLocalBytes : device.local_memory_bytes - 1,
        group_limit_, spare_bytes};
    const auto tiling = choose_tiling(size, engine, storage_of(precision), limits,
                                      kernels.tuning().of<NetworkTuning>());
    if (!tiling) {
      if (engine == Engine::portable) fail<DeviceError>("convolutions need work-groups of 16");
      engine = next_engine(engine);
      continue;
    }
    try {
      const bool unchecked =
          engine >= Engine::warps && checked_.emplace(engine, precision, size.transposed).second;
      if (!unchecked || multiplies_rightly(*tiling, precision, size.transposed))
        return bind(*tiling);
    } catch (const GroupRefused& refusal) {
      if (engine == Engine::portable) {
        group_limit_ = refusal.group - 1;
        continue;
      }
    } catch (const DeviceError&) {
      if (engine == Engine::portable) throw;
    }
    best_ = next_engine(engine);
  }
}

// Small whole numbers have exact products in every precision. Each element of either factor
// counts, and the depth takes the ring of tiles round.
bool Products::multiplies_rightly(Tiling tiling, Precision precision, bool transposed) {
  const std::size_t rows = tiling.tile.rows + 3, columns = tiling.tile.columns + 5;
  tiling.splits = 1;
  tiling.split_steps = tiling.tile.stages + 2;
  const std::size_t depth = tiling.split_steps * tiling.step();
  std::vector<float> a(rows * depth), b(columns * depth), expected(rows * columns),
      found(expected.size());
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(i * i % 13) - 6;
  for (std::size_t i = 0; i < b.size(); ++i) b[i] = static_cast<float>(i * i % 11) - 5;
  for (std::size_t i = 0; i < expected.size() * depth; ++i) {
    const auto [row, k, column] = unflatten(i, {rows, depth, columns});
    expected[row * columns + column] +=
        a[transposed ? k * rows + row : row * depth + k] * b[k * columns + column];
  }
  const auto first = uploaded(queue, a), second = uploaded(queue, b),
             result = uploaded(queue, found);
  const Size3 cells{1, 1, transposed ? depth : rows};
  const Convolution c{.in = {1, transposed ? rows : depth, cells},
                      .out = {1, columns, cells},
                      .window = {},
                      .precision = precision};
  const View in = dense_view(*first, c.in);
  if (transposed) {
    tiled_weight_gradient(*this, tiling, c, c, in, dense_view(*second, c.out), *result, 0)();
  } else {
    TiledConvolution product(*this, c, c, 0);
    product.reload(*second, {.filter = 1, .channel = static_cast<std::ptrdiff_t>(columns)})();
    product.pass(tiling, in, 0, Epilogue::bare(rows, columns, *result))();
  }
  result->download(found);
  return found == expected;
}

}  // namespace darkfield::opencl
