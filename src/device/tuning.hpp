// Sizes and costs that suit one device. The values are data: see data/tuning.cfg.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/geometry.hpp"

namespace darkfield {

// A work-group of `group` work-items, each of which holds `tile` grid points in registers.
struct TileShape {
  Size3 group{};
  Size3 tile{};
};

// A work-group's share of a convolution: `rows` cells by `columns` filters, of which one work-item,
// or with tensor cores one warp, spans `span`.
struct ProductTile {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t span = 0;
  std::size_t group = 0;
  double speed = 0;  // against the other tiles of its list
};

enum class ConvolutionMethod { automatic, gemm, direct, winograd };

// Times, in units of one evaluation of the direct sum on a grid. Being ratios, they lead to the
// same plan, and so the same bits, whatever the number of threads.
struct Costs {
  double point_pair = 0;  // the direct sum at a scattered point
  double near_pair = 0;
  double near_point_pair = 0;
  double mesh_node = 0;
  double atom = 0;  // binning, transfer and spreading
  double grid_point = 0;
  double fast_setup = 0;
};

struct Tuning {
  std::size_t slab_points = 0;
  double launch_evaluations = 0;
  std::size_t band_rows = 0;
  Costs costs;
  std::size_t image_batch = 0;
  ConvolutionMethod convolution = ConvolutionMethod::automatic;
  std::size_t pgs_domain_rows = 0;
  std::size_t pgs_shared_rows = 0;

  // OpenCL alone.
  std::size_t pgs_lanes = 0;
  std::size_t pgs_group = 0;
  TileShape direct;
  TileShape near;
  std::size_t group = 0;  // of the one-dimensional kernels
  std::size_t pinned_bytes = 0;
  std::string clblast_xgemm;
  std::vector<ProductTile> product_tiles;
  std::vector<ProductTile> tensor_tiles;
  double winograd_channels = 0;
  std::size_t gradient_items = 0;
  std::size_t gradient_columns = 0;
};

}  // namespace darkfield
