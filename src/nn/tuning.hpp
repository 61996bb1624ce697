// The tuning of neural networks.
#pragma once

#include <optional>

#include "device/tuning.hpp"

namespace darkfield {

// A work-group's GEMM tile: `rows` cells by `columns` filters. A work-item, or with tensor cores a
// warp, covers `span` of the filters.
struct ProductTile {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t span = 0;
  std::size_t group = 0;
  double speed = 0;            // relative to the other tiles of its list
  std::size_t stages = 2;      // steps that local memory holds at once
  std::size_t row_bytes = 64;  // of a step's depth
  // If there are any, these work-items only copy or only store, and the group only multiplies.
  std::size_t fetchers = 0, finishers = 0;

  std::size_t items() const { return group + fetchers + finishers; }
};

// What multiplies tiles, from the slowest on, as in kernels/nn/product/pipeline.cl. All but the
// first are NVIDIA's, and the last two use tensor cores.
enum class Engine { portable, async_copies, warps, warpgroups };
inline constexpr std::array<std::string_view, 4> kEngineNames{"portable", "async_copies", "warps",
                                                              "warpgroups"};

enum class ConvolutionMethod { automatic, gemm, direct, winograd };

struct NetworkTuning {
  static constexpr std::string_view kOpenClOnly =
      "engine product_tiles tensor_tiles warpgroup_tiles splits pad_values winograd_channels "
      "gradient_items "
      "gradient_columns";
  static OptionTable options();
  explicit NetworkTuning(const Options& given);

  static std::string_view tiles_key(Engine of) {
    return of == Engine::warpgroups ? "warpgroup_tiles"
           : of == Engine::warps    ? "tensor_tiles"
                                    : "product_tiles";
  }
  const std::vector<ProductTile>& tiles(Engine of) const {
    return of == Engine::warpgroups ? warpgroup_tiles
           : of == Engine::warps    ? tensor_tiles
                                    : product_tiles;
  }

  std::size_t image_batch;
  ConvolutionMethod convolution;
  std::optional<Engine> engine;
  std::vector<ProductTile> product_tiles, tensor_tiles, warpgroup_tiles;
  std::size_t splits, pad_values;
  double winograd_channels;
  std::size_t gradient_items, gradient_columns;
};

}  // namespace darkfield
