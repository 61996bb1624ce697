// Files that give a molecule's elements and coordinates, and need not have charges.
#pragma once

#include <functional>

#include "base/atoms.hpp"
#include "base/input_file.hpp"
#include "base/observer.hpp"

namespace darkfield {

// XYZ, antechamber's .ac, and the molecule files that have coordinates of their own.
bool is_geometry_file(const Path& path);

// Calls `take` on each frame of an XYZ file, or on the first of any other. Every atom has a label,
// and a charge, which is 0 if the file has none.
void read_geometries(const Path& path, Observer& observer, const std::function<void(Atoms)>& take);

}  // namespace darkfield
