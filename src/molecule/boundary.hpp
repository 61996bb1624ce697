// Decides whether a sum is open or periodic. docs/simulations.md has the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "config/options.hpp"
#include "io/trajectories/trajectory.hpp"
#include "job/stage.hpp"
#include "molecule/structure.hpp"

namespace darkfield {

// What the layers that take the atoms ask for.
struct BoundaryRequest {
  std::optional<Boundary> boundary = {};  // unless it is auto
  Place place = {};                       // of that key, or of the layer that `needs_cell`
  std::string_view needs_cell = {};       // the type of a layer that has no open form
  std::string_view needs_solute = {};     // the type of a layer that has its own solvent
};
BoundaryRequest boundary_request(std::span<const Consumer> consumers);

// The cell of the first frame, and how far it is to be believed.
struct FirstCell {
  std::optional<Cell> cell = {};
  CellKind kind = CellKind::simulation;
  bool is_given = false;    // by cell=
  bool is_crystal = false;  // in the file, whatever cell= says
  bool is_stale = false;    // the file has one, in which its atoms do not fit
  // How the atoms repeat for bonds and distances, even if the sum is open.
  Boundary images = Boundary::open;
};
FirstCell first_cell(const Options& options, const Frame& frame, std::span<const AtomLabel> labels,
                     const BoundaryRequest& request);

// Says how the molecules that hold `atoms` extend through the structure's cell, if they do.
std::optional<std::string_view> fills_cell(const Structure& structure,
                                           std::span<const std::uint32_t> atoms);

struct BoundaryChoice {
  Boundary boundary = Boundary::open;
  std::string reason = {};
};
// `atoms` are those that count, and `is_picked` says that select= named them.
BoundaryChoice choose_boundary(const BoundaryRequest& request, const FirstCell& first,
                               const Structure& structure, std::span<const std::uint32_t> atoms,
                               bool is_picked, const std::string& files);

}  // namespace darkfield
