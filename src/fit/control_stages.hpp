// The stages that resp's control files describe.
#pragma once

#include "fit/io/resp_control.hpp"
#include "fit/stage.hpp"

namespace darkfield {

// resp gives every geometry charges of its own, and ties them. Here the geometries that every stage
// ties atom by atom are one species, so the equations do not grow with the conformers.
struct ControlLayout {
  explicit ControlLayout(std::span<const RespControl* const> controls);

  std::size_t charge_of(const RespControl::Atom& atom) const {
    return species[species_of[atom.molecule]].first + atom.index;
  }

  std::vector<Species> species;
  std::vector<std::size_t> species_of;  // for each of the files' molecules
};

FitStage control_stage(const RespControl& control, const ControlLayout& layout);

}  // namespace darkfield
