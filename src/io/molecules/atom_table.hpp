// Tables of x, y, z and perhaps a charge, as text or as a .npy array.
#pragma once

#include <vector>

#include "base/atoms.hpp"
#include "base/input_file.hpp"

namespace darkfield {

// In both, `charges` is empty if the table has only x, y and z.
Atoms read_text_table(LineReader& reader);
Atoms read_npy_table(const Path& path);

// The same tables as targets. They refuse a fourth column that no header names.
std::vector<Vec3> read_text_points(LineReader& reader);
std::vector<Vec3> read_npy_points(const Path& path);

// Reads only the first rows. True of a file with none, so that reading it gives the reason.
bool text_table_has_charges(LineReader& reader);

}  // namespace darkfield
