// FCLib's HDF5 files of frictional contact problems.
#pragma once

#include <span>
#include <variant>

#include "base/output_file.hpp"
#include "contacts/constraints.hpp"

namespace darkfield {

bool is_fclib_name(const Path& path);

// Checks the layout. Whether the numbers make a problem is for `pose`.
std::variant<LocalContacts, GlobalContacts> read_fclib(const Path& path);

// /solution/r, or with `guess` /guesses/1/r.
std::vector<double> read_fclib_impulses(const Path& path, bool guess);

struct FclibSolution {
  std::span<const double> r, u, v;  // an empty v is left out
  double error;
  std::size_t sweeps;
  bool converged;
};

// Writes a copy of `source` with a new /solution, or with no source that group alone. It finishes
// `file`, which must not be gzipped.
void write_fclib_solution(OutputFile& file, const Path& source, const FclibSolution& solution);

}  // namespace darkfield
