// Potentials at scattered points, as quantum chemistry programs write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/geometry.hpp"
#include "base/input_file.hpp"

namespace darkfield {

enum class EspFile {
  none,
  gaussian,  // as written with IOp(6/50=1)
  espot,     // Amber's: counts, nuclei and points, for one geometry after another
  table,     // V x y z, or the columns that a header names
  points,    // x y z, as in Psi4's grid.dat
  values,    // V, as in Psi4's grid_esp.dat
  counted,   // a count and rows of four, as ORCA writes; recognised only to be refused
};

// By contents, since .esp and .dat each name several of these. Throws if it cannot read the file.
EspFile esp_file_kind(const Path& path);

// One geometry's potential. Whatever the file does not have is empty.
struct EspBlock {
  std::vector<Vec3> nuclei;  // Å
  std::vector<std::uint8_t> elements;
  std::optional<double> total_charge;
  std::vector<Vec3> points;  // in the file's unit
  std::vector<double> values;
  double length_unit = 1;  // Å in a unit of `points`
  bool length_stated = true;
  std::string units;       // of `values`: a name from kPotentialUnits
  double temperature = 0;  // K, of kT/e, or 0
};

// Each reads the next geometry of a file that may have several, or returns false at its end.
bool read_gaussian_esp(LineReader& reader, EspBlock& block);
bool read_espot(LineReader& reader, EspBlock& block);

// Reads a whole file of kind table, points or values. Where it states no length unit, that is Bohr
// if the potential is the first column, and otherwise Å.
EspBlock read_esp_table(LineReader& reader);

}  // namespace darkfield
