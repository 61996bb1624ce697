// Undoes periodic wrapping. Atoms move only by translations of the lattice, and those that need not
// move keep every bit.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "molecule/structure.hpp"

namespace darkfield {

Vec3 centre_of(std::span<const Vec3> positions);
Vec3 centre_of(std::span<const Vec3> positions, std::span<const std::uint32_t> atoms);

// Molecules that touch one another.
struct Cluster {
  Indices molecules;
  std::size_t atoms = 0;
  std::vector<Vec3> windings = {};  // independent translations by which it touches its own image
};

// Works on one frame of all of a structure's atoms. `some` are indices of its molecules.
class Unwrapper {
 public:
  Unwrapper(const Structure& structure, std::span<Vec3> positions, const Periodicity& lattice)
      : structure_(structure),
        molecules_(structure.molecules()),
        positions_(positions),
        lattice_(lattice) {}

  // Each molecule goes where the fewest of its atoms move. Periodic ones stay as they are.
  void make_whole(std::span<const std::uint32_t> some);
  // The rest need whole molecules. From the largest on, each goes where it has the most contacts
  // with those placed so far. The cluster with the most atoms is first.
  std::vector<Cluster> join_clusters(std::span<const std::uint32_t> some, bool finds_windings);
  // Joins the clusters, and brings the others as near as they come to the largest.
  void gather(std::span<const std::uint32_t> some);
  // Brings each molecule as near as it comes to any of `atoms`.
  void bring_near(std::span<const std::uint32_t> some, std::span<const std::uint32_t> atoms);
  void translate(std::span<const std::uint32_t> some, const Vec3& by);

  bool has_moved() const { return has_moved_; }
  // A bond that `make_whole` left too long to be one.
  const std::optional<Bond>& broken_bond() const { return broken_; }

 private:
  class Flood;
  void bring_near(std::span<const std::uint32_t> together, const AtomTree& tree);

  const Structure& structure_;
  const Molecules& molecules_;
  std::span<Vec3> positions_;
  const Periodicity& lattice_;
  bool has_moved_ = false;
  std::optional<Bond> broken_;
};

// In Å. Atoms this far apart are not bonded in any model.
inline constexpr double kBrokenBond = 10;

enum class SlabShape : std::uint8_t { without_vacuum, in_one_piece, joined };

// If the cell's c face cuts through a slab, moves the atoms on one side of its vacuum by c, so that
// their mean ends nearest to `home`. Plates of opposite charge stay as they are.
SlabShape join_slab(std::span<Vec3> positions, std::span<const double> charges, const Cell& cell,
                    const Vec3& home);

}  // namespace darkfield
