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

// Checks the syntax and the masses; `find_fault` validates the rows.
RowFile read_row_file(const Path& path);

// The problem has bounded rows, and its bodies are rigid.
void write_row_file(OutputFile& file, const ConstraintProblem& problem);

}  // namespace darkfield
