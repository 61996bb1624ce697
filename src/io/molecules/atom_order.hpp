// Checks that a file of coordinates lists a topology's atoms in the same order, and in Å.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/molecules/topology.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {

// Throws an Error if the atoms of a residue are about a tenth as far apart as they should be.
void refuse_nanometres(const std::string& file, std::span<const AtomLabel> labels,
                       std::span<const Vec3> positions);

// Each check throws an Error that names both files and the first atom that is out of place.
class OrderCheck {
 public:
  // If `topology` has positions but no bonds, this adds bonds inferred from distances.
  OrderCheck(std::string file, Topology& topology);

  // Compares `labels`, from `file`, with the topology's. Either may be empty.
  void check_labels(const Atoms& topology, const std::string& file,
                    std::span<const AtomLabel> labels) const;
  void check_bonds(std::span<const AtomLabel> labels, const std::string& file,
                   const Frame& frame) const;
  // Cheap enough for every frame: samples the bonds, so it detects only an order that breaks most.
  void check_some_bonds(const std::string& file, std::size_t index, const Frame& frame) const;

 private:
  struct Length {
    Bond bond;
    float usual;  // Å
  };
  struct Survey;
  Survey survey(const Frame& frame, std::size_t step) const;
  std::optional<Bond> traded_atoms(std::span<const Length> spanning,
                                   std::span<const Vec3> positions) const;
  bool is_a_structure(const Frame& frame) const;
  [[noreturn]] void refuse(const std::string& file, const std::string& sign) const;

  std::string file_;
  std::vector<Length> lengths_;
  std::size_t tolerated_ = 1;  // how many broken bonds are accepted
  double unbonded_share_ = 0;  // of the atoms
  bool may_be_beads_ = false;
};

}  // namespace darkfield
