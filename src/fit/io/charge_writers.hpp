// Writing atoms for the sake of their charges, as MOL2 or as a table. Every atom has a label.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/atoms.hpp"
#include "base/input_file.hpp"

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

}  // namespace darkfield
