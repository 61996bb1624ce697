// Small molecules and their files, for tests.
#pragma once

#include <string>
#include <vector>

#include "io/molecules/molecule_files.hpp"
#include "support/files.hpp"

namespace darkfield::test {

// A scratch folder, and the warnings from opening files.
class MoleculeTest : public testing::Test {
 protected:
  Molecule open(const std::vector<Path>& files) { return open_molecule(files, warnings); }
  Atoms atoms_of(std::string_view name, std::string_view text) {
    return open({scratch.write(name, text)}).atoms;
  }
  // A table of `count` unit charges, to go with a file of coordinates.
  Path charges(std::size_t count) {
    std::string text;
    for (std::size_t i = 0; i < count; ++i) text += "0 0 0 1\n";
    return scratch.write("charges.txt", text);
  }

  Scratch scratch;
  Warnings warnings;
};

inline Frame frame_of(Molecule& molecule, std::size_t index) {
  Frame frame;
  molecule.trajectory->read(index, frame);
  return frame;
}

// `residue` is the text of columns 22 to 27: chain, number and insertion code.
inline std::string pdb_line(std::string_view name, std::string_view residue, double x) {
  return fmt::format("ATOM      1  {:<3} ALA {:<6}   {:8.3f}   2.000   3.000  1.00  0.00\n", name,
                     residue, x);
}

inline void add_atom(Atoms& atoms, std::string_view name, std::string_view residue_name,
                     int residue, std::string_view chain, const Vec3& position = {}) {
  atoms.labels.push_back({ShortName(name), ShortName(residue_name), ShortName(chain), {}, residue});
  atoms.positions.push_back(position);
  atoms.charges.push_back(static_cast<double>(atoms.size()));
}

}  // namespace darkfield::test
