// FCLib's HDF5 files of frictional contact problems.
#pragma once

#include <variant>

#include "base/output_file.hpp"
#include "contacts/solver/pgs.hpp"

namespace darkfield {

bool is_fclib_name(const Path& path);

// Checks only the file's layout; `pose` validates the numbers.
std::variant<LocalContacts, GlobalContacts> read_fclib(const Path& path);

// /solution/r, or with `guess` /guesses/1/r.
std::vector<double> read_fclib_impulses(const Path& path, bool guess);

// Writes a copy of `source` with a new /solution, or that group alone if there is no source. An
// empty v is left out. It finishes `file`, which must not be gzipped.
void write_fclib_solution(OutputFile& file, const Path& source, const PgsResult& solution);

}  // namespace darkfield
