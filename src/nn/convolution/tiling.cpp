#include "nn/convolution/tiling.hpp"

#include <cmath>

namespace darkfield {
namespace {

bool has_tensor_cores(const Tiling& tiling) {
  return tiling.engine >= Engine::warps;
}

bool fits(const Tiling& tiling, const ProductSize& size, const TilingLimits& limits,
          const NetworkTuning& tuning) {
  const ProductTile& t = tiling.tile;
  if (t.fetchers > 0 && size.gathers) return false;
  if (t.items() > limits.group || tiling.local_bytes() > limits.local_bytes) return false;
  if (!size.transposed) return true;
  const std::size_t longest = std::max(t.rows, t.columns) / values_per_float(tiling.storage);
  if (std::max(t.group * (t.fetchers == 0), t.fetchers) < std::max(longest, tiling.step()))
    return false;
  if (has_tensor_cores(tiling)) return std::min(t.rows, t.columns) >= tiling.step();
  return t.columns <= tuning.gradient_columns && t.rows * t.columns >= 4 * t.span * t.group;
}

// In ns, fitted on an H100 to the layers of yolov4, yolov4-tiny, resnet50 and hydration, which it
// predicts within 15% RMS. A compute unit is bound by the bytes that reach its local memory and by
// its epilogues. In step these add up, and with few work-groups each step's latency shows.
double time_on_hopper(const Tiling& tiling, const ProductSize& size, std::size_t compute_units) {
  const ProductTile& tile = tiling.tile;
  const std::size_t pieces = ceil_div(tiling.pieces(size), compute_units);
  const double steps = tiling.split_steps, area = 1.0 * tile.rows * tile.columns;
  const double rounds = ceil_div(pieces, tiling.resident());
  const double fetching = steps * (tile.rows + tile.columns) * tile.row_bytes / 71;
  const double busy = pieces * (fetching + 0.13 * area);
  const double waiting =
      rounds * (steps * (257.0 / (tile.stages - 1) + 44) + 2400 + 8 * area / tile.group);
  const double time = tile.fetchers > 0 ? pieces * std::hypot(fetching, 0.18 * area) + 2300
                                        : std::cbrt(std::pow(busy, 3) + std::pow(waiting, 3));
  const double joining = size.transposed
                             ? 0.003 * size.groups * size.rows * size.columns * tiling.splits
                         : tiling.splits > 1 ? rounds * (900 + 0.046 * area * tiling.splits)
                                             : 0;
  return time / tile.speed + joining;
}

// The time of the busiest compute unit, in multiply-adds at a tile's best speed.
double modelled_time(const Tiling& tiling, const ProductSize& size, std::size_t compute_units) {
  constexpr double kFullUnit = 384;  // work-items for full occupancy of a compute unit
  constexpr double kEndsDepth = 48;  // prologue and epilogue, as equivalent depth
  constexpr double kPerPart = 16, kJoin = 2e5;
  const ProductTile& tile = tiling.tile;
  const double gain = !has_tensor_cores(tiling) ? 1 : 4.0 * values_per_float(tiling.storage);
  const auto per_unit = static_cast<double>(ceil_div(tiling.pieces(size), compute_units));
  const double busy = std::sqrt(std::min(1.0, per_unit * tile.group / kFullUnit));
  const double area = 1.0 * tile.rows * tile.columns;
  const double time = per_unit * area * (tiling.split_steps * tiling.step() + kEndsDepth * gain) /
                      (tile.speed * busy);
  if (tiling.splits == 1 || size.transposed) return time;
  return time + gain * (kJoin + kPerPart * tiling.splits * area);
}

}  // namespace

// LOCAL_FLOATS in kernels/nn/product/pipeline.cl, or a little more.
std::size_t Tiling::local_bytes() const {
  const std::size_t padding = engine >= Engine::warps ? 0 : 16;
  return tile.stages * (tile.rows + tile.columns) * (tile.row_bytes + padding) +
         16 * std::max(tile.rows, 2 * step()) + 32 +
         (tile.fetchers > 0 ? tile.rows * (tile.columns * 9 / 2 + 32) + 16 * tile.stages : 0);
}

std::size_t Tiling::resident() const {
  if (tile.fetchers > 0) return 1;
  constexpr std::size_t kReservedBytes = 1024, kOtherRegisters = 32;
  const std::size_t registers =
      round_up(tile.rows * tile.columns / tile.group * 5 / 4 + kOtherRegisters, 8);
  return std::max<std::size_t>(std::min(kHopperLocalBytes / (local_bytes() + kReservedBytes),
                                        kHopperRegisters / (registers * tile.group)),
                               1);
}

std::optional<Tiling> choose_tiling(const ProductSize& size, Engine engine, Storage storage,
                                    const TilingLimits& limits, const NetworkTuning& tuning) {
  constexpr std::size_t kFewestSteps = 2, kMostJoined = 32;
  std::vector<ProductTile> tiles = tuning.tiles(engine);
  if (engine < Engine::warps) tiles.push_back(kSmallestTile);
  std::optional<Tiling> best;
  double least = Box::kInfinity;
  for (const ProductTile& tile : tiles) {
    Tiling tiling{engine, engine >= Engine::warps ? storage : Storage::float32, tile};
    while (tiling.tile.stages > 2 && tiling.local_bytes() > limits.local_bytes)
      --tiling.tile.stages;
    if (!fits(tiling, size, limits, tuning)) continue;
    const std::size_t steps = ceil_div(size.depth, tiling.step()), count = tiling.tiles(size);
    std::size_t most =
        std::min(ceil_div(steps, kFewestSteps),
                 limits.spare_bytes / (sizeof(float) * count * tile.rows * tile.columns));
    most = std::min(most, size.transposed
                              ? limits.compute_units * tuning.gradient_items / tile.group / count
                              : kMostJoined);
    if (tuning.splits > 0) most = tuning.splits;
    for (std::size_t wanted = std::max<std::size_t>(tuning.splits, 1);
         wanted <= std::max<std::size_t>(most, 1); ++wanted) {
      tiling.split_steps = ceil_div(steps, wanted);
      tiling.splits = ceil_div(steps, tiling.split_steps);
      const double time = (engine == Engine::warpgroups ? time_on_hopper : modelled_time)(
          tiling, size, limits.compute_units);
      if (time >= least) continue;
      least = time;
      best = tiling;
    }
  }
  return best;
}

std::size_t groups_to_merge(const Convolution& c) {
  constexpr std::size_t kNarrowestTile = 32;
  const std::size_t widest = std::max(c.in.channels, c.out.channels) / c.groups;
  std::size_t merged = std::max<std::size_t>(kNarrowestTile / widest, 1);
  while (c.groups % merged != 0) --merged;
  return merged;
}

}  // namespace darkfield
