// How a matrix product is cut into tiles for the kernels of kernels/nn/product.
#pragma once

#include <optional>

#include "nn/convolution/convolution_ops.hpp"

namespace darkfield {

// The last resort of the engines without tensor cores.
inline constexpr ProductTile kSmallestTile{16, 16, 4, 16, 0.01};

// `groups` independent products. A weight gradient's are `transposed`.
struct ProductSize {
  std::size_t groups, rows, columns, depth;
  bool transposed = false;
  bool gathers = false;  // a factor is not aligned for asynchronous copies
};

// What a compute unit of NVIDIA's Hopper has.
inline constexpr std::size_t kHopperLocalBytes = 227 << 10, kHopperRegisters = 1 << 16;

struct Tiling {
  Engine engine;
  Storage storage;  // of the tiles
  ProductTile tile;
  std::size_t splits = 1;  // parts of the depth, each for a work-group
  std::size_t split_steps = 0;

  std::size_t step() const { return tile.row_bytes / sizeof(float) * values_per_float(storage); }
  std::size_t row_tiles(const ProductSize& size) const { return ceil_div(size.rows, tile.rows); }
  std::size_t column_tiles(const ProductSize& size) const {
    return ceil_div(size.columns, tile.columns);
  }
  std::size_t tiles(const ProductSize& size) const {
    return size.groups * row_tiles(size) * column_tiles(size);
  }
  std::size_t pieces(const ProductSize& size) const { return tiles(size) * splits; }
  std::size_t work_groups(const ProductSize& size, std::size_t compute_units) const {
    return tile.fetchers > 0 ? std::min(pieces(size), compute_units) : pieces(size);
  }
  std::size_t local_bytes() const;
  // How many work-groups share a compute unit of Hopper, by their local memory and registers.
  std::size_t resident() const;
};

struct TilingLimits {
  std::size_t compute_units, local_bytes, group;
  std::size_t spare_bytes;  // for the parts of split sums
};

// The fastest by a model, so that a run repeats bit for bit. Empty if no tile of the engine fits.
std::optional<Tiling> choose_tiling(const ProductSize& size, Engine engine, Storage storage,
                                    const TilingLimits& limits, const NetworkTuning& tuning);

// How many groups of a convolution to multiply as one, with block-diagonal weights. Groups much
// narrower than a tile would waste more of it than those zeros do.
std::size_t groups_to_merge(const Convolution& convolution);

}  // namespace darkfield
