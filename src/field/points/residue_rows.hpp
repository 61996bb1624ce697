// The rows of a table of residues.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "job/output.hpp"
#include "molecule/atoms_stage.hpp"

namespace darkfield {

// All water is one row, and so are all ions.
struct ResidueRows {
  static constexpr std::string_view kHeader = "resname,resid,chain";

  std::vector<std::uint32_t> of_atom;
  std::vector<std::string> names;  // the first cells of each row
};

// Refuses `output` if the atoms have no residues.
ResidueRows residue_rows(const AtomsValue& source, const Output& output);

}  // namespace darkfield
