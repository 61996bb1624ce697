// What LAMMPS's data files and dumps share: units, and atoms that are known by their ids.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/trajectories/trajectory.hpp"

namespace darkfield {

// From the name of a style of units. Reduced units are an Error.
Scales lammps_scales(const LineReader& reader, std::string_view style);

// For a file that names no units: an Error if its density shows that they are not Å.
void check_lammps_density(const std::string& file, const std::optional<Cell>& cell,
                          std::size_t atoms);

// The place of `id` among `ids`, which increase.
std::optional<std::uint32_t> index_of_id(std::span<const std::int64_t> ids, std::int64_t id);

// The rows in the order of their ids. An id that comes twice is an Error.
std::vector<std::uint32_t> rows_by_id(const std::string& file, std::span<const std::int64_t> ids);

// The atom is named by its type. Its residue is its molecule, or with molecule 0, itself.
AtomLabel lammps_label(std::string_view type, std::int64_t molecule, std::int64_t id);

}  // namespace darkfield
