#include "field/tuning.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

TileShape tile_shape(const Options& options, const std::string& kernel) {
  constexpr std::size_t kMostPoints = 64;
  const auto sizes = [&](const std::string& key) {
    const auto [x, y, z] = options.triple(key);
    return Size3{std::size_t(x), std::size_t(y), std::size_t(z)};
  };
  const TileShape shape{sizes(kernel + "_group"), sizes(kernel + "_tile")};
  if (volume(shape.tile) > kMostPoints) {
    options.place(kernel + "_tile").fail("a tile holds at most {} points", kMostPoints);
  }
  return shape;
}

}  // namespace

OptionTable FieldTuning::options() {
  return {
      {"direct_group", Type::integers, "1", "Work-items in a group of the direct sum.", 1, 1024},
      {"direct_tile", Type::integers, "1", "Grid points that each of those holds.", 1, 64},
      {"near_group", Type::integers, "1", "Work-items in a group of the near field.", 1, 1024},
      {"near_tile", Type::integers, "1", "Grid points that each of those holds.", 1, 64},
      {"band_rows", Type::integer, "8", "Rows in a block of a banded matrix; a power of two.", 4,
       64},
      {"kept_frames_mib", Type::integer, "0",
       "Host memory for the frames of a mean that only the device has summed so far.", 0, 1e6},
      {"cost_point_pair", Type::real, "1",
       "A pair of the direct sum at scattered points, in pairs on a grid, like all costs.", 0},
      {"cost_near_pair", Type::real, "1", "A pair of the near field on a grid.", 0},
      {"cost_near_point_pair", Type::real, "1", "A pair of the near field at scattered points.", 0},
      {"cost_mesh_node", Type::real, "1", "A node of the fast method's mesh.", 0},
      {"cost_atom", Type::real, "1", "Binning, sending and spreading an atom.", 0},
      {"cost_grid_point", Type::real, "1", "Interpolating the mesh at a grid point.", 0},
      {"cost_fast_setup", Type::real, "0", "Planning, and loading the fast method's kernels.", 0},
      {"cost_periodic_pair", Type::real, "1", "A pair of a cell's near field at scattered points.",
       0},
      {"cost_periodic_atom", Type::real, "1", "Spreading or interpolating at a point of a cell.",
       0},
      {"cost_periodic_node", Type::real, "1", "A node of a cell's mesh, besides its transform.", 0},
      {"cost_transform", Type::real, "1", "A multiply-add in the transform of that mesh.", 0},
  };
}

FieldTuning::FieldTuning(const Options& given)
    : direct(tile_shape(given, "direct")),
      near(tile_shape(given, "near")),
      band_rows(power_of_two(given, "band_rows")),
      kept_bytes(static_cast<std::size_t>(given.integer("kept_frames_mib")) << 20),
      costs{given.real("cost_point_pair"),
            given.real("cost_near_pair"),
            given.real("cost_near_point_pair"),
            given.real("cost_mesh_node"),
            given.real("cost_atom"),
            given.real("cost_grid_point"),
            given.real("cost_fast_setup"),
            given.real("cost_periodic_pair"),
            given.real("cost_periodic_atom"),
            given.real("cost_periodic_node"),
            given.real("cost_transform")} {}

}  // namespace darkfield
