// Detects coordinates that cannot be unwrapped: split without a cell, or at odds with their cell.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "molecule/structure.hpp"

namespace darkfield {

// "atom 4 (N of GLY 1) and atom 5 (CA of GLY 1) are 50.0 Å apart"
std::string describe_pair(std::span<const AtomLabel> labels, std::span<const Vec3> positions,
                          std::size_t a, std::size_t b);

// How the heavy atoms of water, or of protein, run into the images of others.
struct ImageOverlap {
  double share = 0;  // of the atoms; none if they also overlap as they stand
  // Several do, though they lie together as in one cell. No dynamics gives that.
  bool is_at_faces = false;
  // The share that overlap as they stand, if several do, as after a fit and then wrapping. It is
  // none for a model whose atoms lie at random.
  double in_place = 0;
};
ImageOverlap image_overlap(ResidueKind kind, std::span<const AtomLabel> labels,
                           std::span<const Vec3> positions, const Cell& cell);

// Watches every residue that has an atom among `considered`, and the listed bonds of its molecule.
// It finds nothing without labels. The positions are those of all of the structure's atoms.
class SplitDetector {
 public:
  SplitDetector(const Structure& structure, std::span<const std::uint32_t> considered);

  // If a molecule is split, describes the evidence.
  std::optional<std::string> inspect(std::span<const Vec3> positions) const;
  // How far each chain is from the longest, which a rigid move does not change.
  std::vector<double> chain_distances(std::span<const Vec3> positions) const;
  // If a chain has jumped between two frames, describes that.
  std::optional<std::string> jump(std::span<const double> before,
                                  std::span<const double> now) const;

 private:
  struct Residue {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
  };
  // A bond, or the step from a residue to the next, where the chain may have a gap.
  struct Link {
    Bond atoms;
    double longest;  // Å
  };

  void extend_chains(const std::optional<Residue>& previous, const Residue& residue,
                     std::span<const Vec3> positions);

  std::span<const AtomLabel> labels_;
  std::vector<Residue> residues_;
  std::vector<Link> links_;
  std::vector<Indices> chains_;  // one atom of each residue; the longest first
};

}  // namespace darkfield
