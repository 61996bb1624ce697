// Detects a solute that periodic wrapping has split, which invalidates a sum with open boundaries.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/atoms.hpp"

namespace darkfield {

// Watches every residue that has an atom among `considered`, except water and lone ions. It goes
// by the labels, and finds nothing without them.
class SplitDetector {
 public:
  SplitDetector(const Atoms& atoms, std::span<const std::uint32_t> considered);

  // If the solute is split, describes the evidence. Pass the frames in order, with the positions of
  // all atoms, before any superposition. `cell` has the lengths of the edges.
  std::optional<std::string> inspect(std::span<const Vec3> positions,
                                     const std::optional<Vec3>& cell);

 private:
  struct Residue {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
  };
  // The bond from a residue to the next, unless the chain has a gap there.
  struct Link {
    std::uint32_t from = 0;
    std::uint32_t to = 0;
    bool seen_bonded = false;
  };
  struct Chain {
    std::vector<std::uint32_t> markers;  // one atom of each residue
    std::optional<Vec3> offset;          // from the longest chain, in the frame before
  };

  void extend_chains(const std::optional<Residue>& previous, const Residue& residue);
  std::optional<std::string> split_residue(std::span<const Vec3> positions,
                                           const std::optional<Vec3>& cell) const;
  std::optional<std::string> broken_link(std::span<const Vec3> positions,
                                         const std::optional<Vec3>& cell);
  std::optional<std::string> jumped_chain(std::span<const Vec3> positions,
                                          const std::optional<Vec3>& cell);

  std::vector<AtomLabel> labels_;  // of the atoms up to the last that is watched
  std::vector<Residue> residues_;
  std::vector<Link> links_;
  std::vector<Chain> chains_;  // the longest first
};

}  // namespace darkfield
