// Plausibility checks on geometries and points. Each doubt_about_* returns a message with the cause
// and its fix, or "".
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/geometry.hpp"

namespace darkfield {

// Checks the length unit by the bond lengths. Positions have already been converted to Å.
std::string doubt_about_atoms(std::span<const std::uint8_t> elements, std::span<const Vec3> atoms,
                              bool read_in_bohr);

// Checks the valences, for elements that were listed apart from the geometry.
std::string doubt_about_elements(std::span<const std::uint8_t> elements,
                                 std::span<const Vec3> atoms);

// Points should lie just outside the atoms. Another unit is suggested only if none was stated.
std::string doubt_about_points(std::span<const Vec3> atoms, std::span<const Vec3> points,
                               bool read_in_bohr, bool unit_stated);

// Checks that the points belong to this geometry: their shells are centred on its atoms, and they
// are about equally far from each hydrogen.
std::string doubt_about_geometry(std::span<const std::uint8_t> elements,
                                 std::span<const Vec3> atoms, std::span<const Vec3> points);

// Merz-Kollman, Connolly and geodesic points lie exactly on spheres round the nuclei. Returns the
// centre of such a sphere that is over 0.1 Å from all `atoms`, if there is one. Points on a
// lattice, on an isodensity surface or at random show no centres. Lengths are in Å.
std::optional<Vec3> shell_centre_without_atom(std::span<const Vec3> atoms,
                                              std::span<const Vec3> points);

}  // namespace darkfield
