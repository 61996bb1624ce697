// Puts the atoms of each frame where the sum needs them: whole, gathered and superposed.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "molecule/boundary.hpp"
#include "molecule/gathering.hpp"
#include "molecule/pose.hpp"
#include "molecule/structure.hpp"

namespace darkfield {

// A frame's result depends on that frame and the structure's own, and on no other.
class Arranger {
 public:
  // All are increasing indices of the structure's atoms.
  struct Roles {
    Indices counted = {};   // in the structure's own frame
    Indices anchors = {};   // those that `within` measures from, round which solvent gathers
    Indices fit = {};       // to superpose by
    Indices followed = {};  // to be brought near the others, without moving those
    bool counted_vary = false;
    bool counted_fill = false;  // the cell, so that no place is nearer to them than another
  };
  struct Outcome {
    std::optional<Pose> pose = {};  // that it gave the atoms
    bool has_moved = false;         // any atom, by a translation of the lattice
    std::optional<Bond> broken_bond = {};
  };

  Arranger(const Structure& structure, const FirstCell& first, Boundary boundary, Roles roles);

  // For the structure's own frame, which must come first, and becomes the reference.
  Outcome arrange_first(std::span<Vec3> positions);
  // Several threads may call this at once. `counted` is read only if those atoms vary.
  Outcome arrange(std::span<Vec3> positions, const std::optional<Cell>& cell,
                  std::span<const std::uint32_t> counted) const;

 private:
  // Indices of molecules.
  struct Plan {
    Indices whole = {};
    Indices gathered = {};
    Indices by_anchors = {};
    Indices followed = {};
  };
  Plan plan_for(std::span<const std::uint32_t> counted) const;
  Outcome unwrap(std::span<Vec3> positions, const std::optional<Cell>& cell,
                 const Plan& plan) const;
  void keep_at_home(Unwrapper& unwrapper, std::span<const Vec3> positions,
                    const Periodicity& lattice, const Plan& plan) const;
  bool mend_slab(std::span<Vec3> positions, const Cell& cell) const;

  const Structure& structure_;
  std::optional<Cell> first_cell_;
  Boundary images_;
  Boundary boundary_;
  bool gathers_;
  Roles roles_;
  bool fit_fills_ = false;
  Indices chains_;  // if the counted atoms fill the cell, the molecules to gather all the same
  Plan plan_;

  bool has_reference_ = false;
  std::vector<Vec3> reference_;  // of the fit atoms
  Indices home_atoms_;
  std::optional<Vec3> home_;  // their centre in the first frame, or the slab's
  bool slab_was_cut_ = false;
};

// The atoms by which frames are superposed unless align= is given, and words for them. There are
// none where nothing keeps its shape, as in a droplet.
std::pair<Indices, std::string> default_fit(const Structure& structure, const Indices& selected,
                                            const Indices& anchors);

// Those of `atoms` that are neither water nor free ions. An ion with less than `least_charge`
// counts as free wherever it is.
Indices solute_among(const Structure& structure, const Indices& atoms,
                     std::span<const Vec3> positions, const Periodicity& lattice,
                     double least_charge = 0);
// The same. Unless the lattice is open, their molecules are made whole and gathered in `positions`.
Indices gather_solute(const Structure& structure, const Indices& atoms, std::span<Vec3> positions,
                      const Periodicity& lattice);

}  // namespace darkfield
