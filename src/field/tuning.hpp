// The tuning of the potential sums.
#pragma once

#include "device/tuning.hpp"

namespace darkfield {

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
  double periodic_pair = 0;
  double periodic_atom = 0;  // spreading or interpolation
  double periodic_node = 0;
  double transform = 0;  // a multiply-add
};

struct FieldTuning {
  static constexpr std::string_view kOpenClOnly =
      "direct_group direct_tile near_group near_tile kept_frames_mib";
  static OptionTable options();
  explicit FieldTuning(const Options& given);

  TileShape direct, near;
  std::size_t band_rows;
  std::size_t kept_bytes;
  Costs costs;
};

}  // namespace darkfield
