// Which reader a molecule file needs, by its extension and where that is not enough, its content.
#pragma once

#include <string_view>

#include "io/molecules/molecule_files.hpp"

namespace darkfield {

// A format has at most one of the two functions.
struct MoleculeFormat {
  MoleculeFile kind = MoleculeFile::none;
  Topology (*read)(const Path&, Observer&, const MoleculeChoice&) = nullptr;
  Coordinates (*open)(const Path&, Observer&, const TopologyHints&) = nullptr;
  bool frames_may_have_charges = false;
  bool needs_atom_count = false;
  bool may_hold_several = false;  // molecules or poses, for molecule= to pick from
  // What to add to a file that lacks them.
  std::string_view for_coordinates = "a PDB file, or a DCD or XTC trajectory";
};

// Throws an Error for a format that is unknown, or known and not read. A table's kind is always
// `charge_table` here.
MoleculeFormat molecule_format(const Path& path);

// Keeps only the first of alternate locations.
Coordinates open_coordinates(const Path& path, Observer& observer,
                             const TopologyHints& expected = {});

[[noreturn]] void fail_without_coordinates(const Path& path);

}  // namespace darkfield
