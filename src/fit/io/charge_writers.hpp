// Writing fitted charges as MOL2 or CSV, with the rounding and atom typing that this needs. Every
// atom has a label.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/atoms.hpp"
#include "base/input_file.hpp"
#include "fit/bonds.hpp"

namespace darkfield {

// Of the charges in these formats and in PQR.
inline constexpr int kChargeDecimals = 6;

struct Mol2Topology {
  struct Bond {
    std::size_t first;
    std::size_t second;
    int order;
  };
  std::vector<std::string> types;
  std::vector<Bond> bonds;
};

std::string mol2_text(std::string_view name, const Atoms& atoms, const Mol2Topology& topology);

// The first molecule of a MOL2 file that `read_mol2` accepts, with new charges. Its types, bonds
// and other sections stay. So do its coordinates, unless `positions` has some.
std::string recharged_mol2(LineReader& reader, std::span<const double> charges,
                           std::span<const Vec3> positions);

// With a header row. `read_text_table` reads it back.
std::string charges_csv(const Atoms& atoms);

// Perceives SYBYL atom types and bond orders from connectivity. Aromatic rings are kekulised.
Mol2Topology sybyl_topology(const BondGraph& graph);

// Rounds charges so that each of `molecules` keeps its total to the last decimal. As far as that
// allows, so does each of `groups`, equal charges stay equal, and already round ones do not move.
std::vector<double> round_charges(std::span<const double> charges, int decimals,
                                  std::vector<AtomGroup> groups,
                                  const std::vector<AtomGroup>& molecules);

}  // namespace darkfield
