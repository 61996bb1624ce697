// The transforms of Winograd's F(side x side, 3 x 3), for a side of 2 or 4. A transformed tile has
// (side + 2)² points, each a run of channels, `step` floats apart.
#pragma once

#include "device/cpu/sharing.hpp"

namespace darkfield::cpu {

// Some rows and columns of a tile, in a tensor.
struct TileCells {
  float* first = nullptr;  // the cell at rows.first and columns.first
  std::size_t row_pitch = 0;
  std::size_t pitch = 0;
  Interval rows, columns;
  std::size_t channels = 0;
};

struct WinogradTransforms {
  // From nine runs of `count` weights, `tap_step` floats apart.
  void (*weights)(const float* taps, std::size_t tap_step, std::size_t count, float* points,
                  std::size_t step);
  // The rest of the tile is zero.
  void (*input)(const TileCells& cells, float* points, std::size_t step);
  // Adds the bias and rectifies. Rows and columns start from 0.
  void (*output)(const float* points, std::size_t step, const float* bias, float slope,
                 const TileCells& cells);
};

WinogradTransforms winograd_transforms(std::size_t side);

}  // namespace darkfield::cpu
