// Our text format for bodies and bounded rows; see docs/contacts.md.
#pragma once

#include <vector>

#include "base/output_file.hpp"
#include "contacts/constraints.hpp"

namespace darkfield {

struct RowFile {
  ConstraintProblem problem;
  std::vector<long> lines;  // of each row, for messages
};

// Checks the syntax and the masses. Whether the rows make sense is for `find_fault`.
RowFile read_row_file(const Path& path);

// The problem has bounded rows, and its bodies are rigid.
void write_row_file(OutputFile& file, const ConstraintProblem& problem);

}  // namespace darkfield
