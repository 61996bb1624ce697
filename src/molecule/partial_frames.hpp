// Selections where the frames hold only some of the atoms of their topology.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "config/options.hpp"
#include "io/molecules/molecule_files.hpp"
#include "molecule/selection.hpp"
#include "molecule/structure.hpp"

namespace darkfield {

// For MoleculeChoice::subsets: the atoms that a trajectory may have been cut down to.
std::vector<AtomSubset> likely_subsets(const Options& options, const Atoms& atoms,
                                       std::span<const Bond> bonds);

// The Error of a wrong expression is thrown at `place`.
Selection parse_selection(std::string_view expression, const Place& place,
                          const Structure& structure, std::span<const std::uint32_t> numbers = {});

// The topology of a trajectory that holds only some of its atoms.
class StoredSubset {
 public:
  explicit StoredSubset(WholeTopology whole)
      : whole_(std::move(whole)), structure_(whole_.atoms, whole_.bonds) {}

  // Each held atom's index in the topology.
  std::span<const std::uint32_t> numbers() const { return whole_.held.atoms; }
  // Gives the held atoms the charges of their absent satellites, and returns how many it moved.
  std::size_t unite(std::vector<double>& held_charges) const;
  // Evaluates a selection on the topology, unless it depends on positions. The result indexes the
  // held atoms. With `needs_all`, it refuses one that takes others.
  std::optional<Indices> select(std::string_view expression, const Place& place,
                                bool needs_all) const;

 private:
  WholeTopology whole_;
  Structure structure_;
};

}  // namespace darkfield
