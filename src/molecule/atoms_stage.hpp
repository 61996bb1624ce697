// [atoms]: a molecule, or the frames of its trajectory.
#pragma once

#include "base/atoms.hpp"
#include "job/stage.hpp"

namespace darkfield {

struct AtomsValue {
  static constexpr std::string_view kName = "atoms";

  Atoms atoms;
  std::optional<Cell> cell;  // of the present frame, turned with it by align=
  std::size_t frames = 1;
  std::string title;  // the names of its files
};

StageType atoms_stage();

}  // namespace darkfield
