// Noticing geometries that cannot be right. Each check returns the cause and its fix, or "".
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/geometry.hpp"

namespace darkfield {

// For atoms that were read in Bohr or else in Å. All positions are in Å by now.
std::string doubt_about_atoms(std::span<const std::uint8_t> elements, std::span<const Vec3> atoms,
                              bool read_in_bohr);

// For elements that were listed apart from the geometry.
std::string doubt_about_elements(std::span<const std::uint8_t> elements,
                                 std::span<const Vec3> atoms);

// Points should lie just outside the atoms. Another unit is suggested only if none was stated.
std::string doubt_about_points(std::span<const Vec3> atoms, std::span<const Vec3> points,
                               bool read_in_bohr, bool unit_stated);

// Points that were laid round this geometry have their shells round its atoms, and keep as far
// from one hydrogen as from the others.
std::string doubt_about_geometry(std::span<const std::uint8_t> elements,
                                 std::span<const Vec3> atoms, std::span<const Vec3> points);

}  // namespace darkfield
