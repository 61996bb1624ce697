// Where a profile's positions count from, in each frame.
#pragma once

#include <complex>
#include <string>

#include "config/options.hpp"
#include "molecule/atoms_stage.hpp"

namespace darkfield {

// Heights above a cell's face, along its normal.
struct Heights {
  Heights(const AtomsValue& source, int axis);

  double operator()(const Vec3& position) const {
    return dot(normal, difference(position, corner));
  }

  Vec3 normal;
  Vec3 corner;
  double length;  // between the two faces
};

class ProfileCentre {
 public:
  // Takes the key centre. `waters` may be null.
  ProfileCentre(const Options& options, const AtomsValue& source, const Heights& first,
                const FollowedAtoms* waters, Observer& observer);

  // In the source's present frame.
  double height(const Heights& heights) const;
  const std::string& text() const { return text_; }

 private:
  std::complex<double> guide(const Heights& heights) const;

  bool periodic_;
  bool is_plain_ = false;  // the centre is a plain mean, not a circular one
  std::string text_ = "the middle of the cell";
  const FollowedAtoms* atoms_ = nullptr;  // null for the cell's middle
  const FollowedAtoms* residues_ = nullptr;
  const FollowedAtoms* waters_ = nullptr;  // only if the atoms are of lipids
};

// The atoms of a selection, or null if the files have none, or cannot tell.
const FollowedAtoms* follow_if_any(const AtomsValue& source, std::string_view selection);

}  // namespace darkfield
