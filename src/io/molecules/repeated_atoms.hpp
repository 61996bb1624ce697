// Atoms that a file lists more than once: alternate locations, frames, poses and periodic images.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/atoms.hpp"
#include "base/cell.hpp"
#include "base/observer.hpp"

namespace darkfield {

// The indices that remain when each residue keeps only its first alternate location, with a
// warning; empty if all remain. `locations` is empty, or has a letter or a blank for each atom.
std::vector<std::uint32_t> first_locations(const std::string& file,
                                           std::span<const AtomLabel> labels,
                                           std::string_view locations, Observer& observer);

// For formats without an altLoc column, where the letter prefixes the residue name: ASER, BSER.
std::string locations_in_residue_names(std::span<const AtomLabel> labels);

// Whether two copies of a molecule fill the same space, and whether they are in contact.
bool positions_overlap(std::span<const Vec3> a, std::span<const Vec3> b);
bool positions_touch(std::span<const Vec3> a, std::span<const Vec3> b);

// Whether atoms run into the periodic images of others, as where the cell is too small for them
// or they were rotated without it.
bool overlaps_its_images(std::span<const Vec3> positions, const Cell& cell);

// An atom and its duplicate, if a residue or a run of residues recurs in the same place without an
// altLoc or MODEL. `starts` has the first atom of each concatenated file, then the atom count.
std::optional<std::array<std::size_t, 2>> repeated_atom(const Atoms& atoms,
                                                        std::span<const std::size_t> starts);

}  // namespace darkfield
