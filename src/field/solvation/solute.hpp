// The atoms that [pb] takes for its solute, frame by frame.
#pragma once

#include <string>
#include <vector>

#include "field/solvation/pb_options.hpp"
#include "molecule/lists.hpp"

namespace darkfield {

// Whether these molecules are a solvent rather than crystal waters. `is_in` says which of the
// positions count, if not all do.
bool is_bulk_water(const std::vector<Indices>& waters, const std::vector<Vec3>& positions,
                   const std::vector<bool>& is_in = {});

class Solute {
 public:
  // Refuses atoms that are no solute: bulk water, or what runs on through a periodic cell.
  // `binding` is where that key was set.
  Solute(const AtomsValue& source, const PbOptions& options, const Place& binding,
         Observer& observer);

  // Moves to the source's present frame.
  void follow();

  // Those that are selected in that frame, with their radii.
  const Atoms& atoms() const { return atoms_; }
  // An atom's index among the source's.
  std::uint32_t in_source(std::size_t atom) const {
    return members_.empty() ? atom : members_[atom];
  }
  // Each atom's index in the files.
  const Indices& input_indices() const { return input_indices_; }
  // Which of `atoms` are the partner in binding=; empty without that key. Throws an Error if all or
  // none are.
  std::vector<bool> partner() const;
  const std::string& radii_origin() const { return radii_.origin; }
  // Of all the source's atoms, whether or not they are in the present frame's solute.
  const std::vector<float>& radii() const { return radii_.values; }

 private:
  void warn_of_cut_bonds(Observer& observer) const;

  const AtomsValue& source_;
  Place binding_;
  AssignedRadii radii_;
  std::vector<bool> is_partner_;  // of the source's atoms
  Indices members_;               // if the selection changes from frame to frame
  Indices input_indices_;
  Atoms atoms_;
};

}  // namespace darkfield
