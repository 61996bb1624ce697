// [atoms]: a molecule, or the frames of its trajectory.
#pragma once

#include "base/atoms.hpp"
#include "base/cell.hpp"
#include "job/stage.hpp"

namespace darkfield {

struct AtomsValue {
  static constexpr std::string_view kName = "atoms";

  Atoms atoms;
  std::optional<Cell> cell;  // of the present frame, turned with it by align=
  std::size_t frames = 1;
  std::string title;  // the names of its files

  Boundary boundary = Boundary::open;  // as settled; any other has a cell in every frame
  Vec3 corner{};                       // the point at fractions (0, 0, 0) of the present cell
  bool aligned = false;                // each frame is superposed on the first
  bool has_water = false;              // explicit water is among `atoms`
  std::size_t file_frame = 0;          // the present frame's number in the files
  std::optional<double> time = {};     // of the present frame, in ps
};

StageType atoms_stage();

}  // namespace darkfield
