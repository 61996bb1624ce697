// The tuning of neural networks.
#pragma once

#include "device/tuning.hpp"

namespace darkfield {

// A work-group's GEMM tile: `rows` cells by `columns` filters. A work-item, or with tensor cores a
// warp, covers `span` of the filters.
struct ProductTile {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t span = 0;
  std::size_t group = 0;
  double speed = 0;  // relative to the other tiles of its list
};

enum class ConvolutionMethod { automatic, gemm, direct, winograd };

struct NetworkTuning {
  static constexpr std::string_view kOpenClOnly =
      "product_tiles tensor_tiles winograd_channels gradient_items gradient_columns";
  static OptionTable options();
  explicit NetworkTuning(const Options& given);

  std::size_t image_batch;
  ConvolutionMethod convolution;
  std::vector<ProductTile> product_tiles, tensor_tiles;
  double winograd_channels;
  std::size_t gradient_items, gradient_columns;
};

}  // namespace darkfield
