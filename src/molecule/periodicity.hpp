// Searching for neighbours across a periodic boundary.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/cell.hpp"
#include "molecule/lists.hpp"

namespace darkfield {

// The translations that repeat a system: along three edges, along two, or none. A `shift` is a
// whole number of each of its shortest edges.
class Periodicity {
 public:
  Periodicity() : Periodicity({kIdentity}, Boundary::open) {}
  Periodicity(const Cell& cell, Boundary boundary);

  bool is_open() const { return repeats_ == 0; }
  // With the shortest edges.
  const Cell& cell() const { return cell_; }
  Vec3 nearest(const Vec3& offset) const { return nearest_(offset); }
  // The translation that makes `offset` shortest. It is exactly zero if none is needed.
  Vec3 shortening(const Vec3& offset) const { return difference(nearest_(offset), offset); }
  Vec3 translation(const Vec3& shift) const { return times(shift, cell_.edges); }
  Vec3 shift_into_cell(const Vec3& point) const;

  PeriodicImages images(std::span<const Vec3> points, double reach) const {
    return {points, cell_, repeats_, reach};
  }

 private:
  int repeats_;
  Cell cell_;
  Matrix3 reciprocal_;
  NearestImage nearest_;
};

// A ball tree of some atoms, which measures by the nearest image. Unlike a cell list, it suits any
// distance. The lattice must outlive it.
class AtomTree {
 public:
  AtomTree(std::span<const Vec3> positions, std::span<const std::uint32_t> atoms,
           const Periodicity& lattice);

  struct Found {
    std::uint32_t atom;
    double distance;
  };
  std::optional<Found> nearest(const Vec3& place, double reach = Box::kInfinity) const;
  bool has_near(const Vec3& place, double reach) const;

 private:
  struct Entry {
    Vec3 position;
    std::uint32_t atom;
  };
  struct Ball {
    Vec3 centre;
    double radius;
  };
  struct Search {
    double reach;
    bool takes_any;
    std::optional<Found> found = {};
  };
  // Ball n holds `entries`, and balls 2n + 1 and 2n + 2 their halves.
  void build(std::size_t ball, std::span<Entry> entries);
  void descend(std::size_t ball, std::span<const Entry> entries, Vec3 place, Search& search) const;

  const Periodicity& lattice_;
  std::vector<Entry> entries_;
  std::vector<Ball> balls_;
};

// Finds atoms within one distance of many places, by the nearest image. For a short distance it is
// a cell list, which is several times quicker than the tree. The lattice must outlive it.
class NearAtoms {
 public:
  NearAtoms(std::span<const Vec3> positions, std::span<const std::uint32_t> atoms,
            const Periodicity& lattice, double reach);

  std::optional<AtomTree::Found> nearest(const Vec3& place) const { return find(place, false); }
  bool has_near(const Vec3& place) const { return find(place, true).has_value(); }

 private:
  std::optional<AtomTree::Found> find(Vec3 place, bool takes_any) const;
  Size3 bin_of(const Vec3& place) const;

  const Periodicity& lattice_;
  double reach_;
  std::optional<AtomTree> tree_;  // in place of the rest
  Box box_;                       // of the places in the cell that may have an atom near
  double per_side_ = 0;           // of a bin
  Size3 size_{};                  // with a border of empty bins
  Indices starts_;                // of each bin in the next two
  std::vector<Vec3> points_;
  Indices atoms_;
};

}  // namespace darkfield
