// [atoms]: a molecule, or the frames of its trajectory.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/atoms.hpp"
#include "base/cell.hpp"
#include "job/stage.hpp"
#include "molecule/exclusions.hpp"

namespace darkfield {

class FrameSource;

// Some of the files' atoms, whether or not select= counts them.
struct FollowedAtoms {
  static constexpr std::uint32_t kNotCounted = UINT32_MAX;

  std::vector<std::uint32_t> indices;  // in the files, increasing
  std::vector<std::uint32_t> counted;  // in AtomsValue::atoms, or kNotCounted
  std::vector<AtomLabel> labels;       // empty if the files have none
  // In the present frame, moved as AtomsValue::atoms are. In a periodic sum nothing is made whole.
  std::vector<Vec3> positions;
};

struct AtomsValue {
  static constexpr std::string_view kName = "atoms";
  // As StageType::asks: boundary=auto is never open, whatever is selected, and align= is refused.
  static constexpr std::string_view kAsksPeriodic = "periodic";
  // Likewise: the boundary is open, and without select= a simulation's solvent is left out.
  static constexpr std::string_view kAsksSolute = "solute";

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

  bool is_selection = false;  // select= leaves atoms out
  bool charges_vary = false;  // from frame to frame
  // If select= has `within` and there are several frames, `atoms` are all that it could select.
  // This says which it does in the present frame; the others have no charge. Otherwise it is empty.
  std::vector<bool> is_in = {};
  FrameSource* source = nullptr;

  // `atoms`, or if some are not in, the rest, which it keeps in `storage`.
  const Atoms& present(Atoms& storage) const;
  // For a later stage's constructor. The selection is evaluated on the first frame, and refused at
  // `place` if it is wrong. It may match nothing. [atoms] keeps the result up to date.
  const FollowedAtoms& follow(std::string_view selection, const Place& place) const;
  // Which of `atoms` a selection matches in the first frame.
  std::vector<bool> matches(std::string_view selection, const Place& place = {}) const;
  // `targets` are pairs of FollowedAtoms::indices, as in exclusions.hpp. Without any, they are
  // `atoms` themselves. The members are indices in `atoms`.
  Exclusions exclusions(Exclude what, std::span<const Bond> targets = {}) const;
  // Each atom's residue, numbered from 0 in order of appearance among `atoms`.
  std::vector<std::uint32_t> residues() const;
  // The atoms of the present frame less water and free ions, whole and gathered. It may be empty.
  Atoms solute() const;
  // Whether water has over half of the files' atoms, whatever is selected.
  bool is_solvated() const;
  // Each water molecule, as indices in `atoms`, with its oxygen or only bead first.
  std::vector<std::vector<std::uint32_t>> waters() const;
  // The cell and the corner of any of the frames, which it may have to read. Not for open sums.
  std::pair<Cell, Vec3> cell_of(std::size_t frame) const;
};

StageType atoms_stage();

}  // namespace darkfield
