// Targets that move with atoms: on each of a selection, or at the midpoints of bonds.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/observer.hpp"
#include "config/options.hpp"
#include "field/values.hpp"

namespace darkfield {

class Riders {
 public:
  // Takes the key select or bond of [points].
  Riders(const Options& options, const AtomsValue& source, Observer& observer);

  // Moves to the source's present frame.
  void follow();

  bool are_bonds() const { return are_bonds_; }
  std::span<const Vec3> points() const { return points_; }
  // The unit vector from a bond's first atom to its second.
  const Vec3& direction(std::size_t bond) const { return directions_[bond]; }
  // "ALA7:CA", or for a bond "ALA7:C->ALA7:O". A chain comes first, as in "B:ALA7:CA".
  std::string name(std::size_t rider) const;
  // Of the atom that a rider is on, if the files have labels.
  const AtomLabel* label(std::size_t rider) const;
  bool has_named_residue(std::size_t rider) const;

  // The two atoms that each rides on, as AtomsValue::exclusions takes them.
  std::vector<Bond> carriers() const;
  // The index in AtomsValue::atoms of the atom that each lies on, or FollowedAtoms::kNotCounted.
  std::span<const std::uint32_t> atoms_under() const;

 private:
  struct End {
    const FollowedAtoms* group;
    std::size_t atom;

    const Vec3& position() const { return group->positions[atom]; }
    std::string name() const;
  };

  void pair_within(const FollowedAtoms& group, std::string_view selection, const Place& place,
                   Observer& observer);
  void pair_across(const FollowedAtoms& from, const FollowedAtoms& to, const Place& place);

  const AtomsValue& source_;
  bool are_bonds_;
  std::vector<std::array<End, 2>> ends_;  // the same twice, but for a bond
  std::vector<Vec3> points_, directions_;
};

std::string_view chain_or_segment(const AtomLabel& label);
// With any insertion code, as in "52A".
std::string residue_number(const AtomLabel& label);

inline bool has_bonds(const TargetsValue& where) {
  return where.riders != nullptr && where.riders->are_bonds();
}

}  // namespace darkfield
