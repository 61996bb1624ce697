#include "io/trajectories/lammps.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "base/units.hpp"

namespace darkfield {

Scales lammps_scales(const LineReader& reader, std::string_view style) {
  constexpr double kPerCoulomb = 1 / 1.602176634e-19, kStatcoulombs = 2'997'924'580;
  constexpr std::pair<std::string_view, Scales> kStyles[]{
      {"real", {1, 1, 1e-3}},
      {"metal", {1, 1, 1}},
      {"nano", {kNanometre, 1, 1e3}},
      {"electron", {kBohr, 1, 1e-3}},
      {"micro", {1e4, 1e-12 * kPerCoulomb, 1e6}},
      {"cgs", {1e8, kPerCoulomb / kStatcoulombs, 1e12}},
      {"si", {1e10, kPerCoulomb, 1e12}}};
  for (const auto& [name, scales] : kStyles) {
    if (style == name) return scales;
  }
  reader.fail(
      "the units are {}, which have no size in Å and e; convert the file to real units, or if its "
      "numbers are to be taken as Å and e, write real here",
      quote(style));
}

// Diamond has 0.18 atoms in 1 Å³. In nm, a liquid would seem to have 20 to 100, and in reduced
// units about 0.8.
void check_lammps_density(const std::string& file, const std::optional<Cell>& cell,
                          std::size_t atoms) {
  const double density = cell ? static_cast<double>(atoms) / cell->volume() : 0;
  if (density < 0.4) return;
  fail(
      "{}: the box has {:.3g} atoms in each Å³, so its lengths do not seem to be in Å; name the "
      "units, by 'units = STYLE' in a data file's first line or by 'dump_modify units yes'",
      file, density);
}

std::optional<std::uint32_t> index_of_id(std::span<const std::int64_t> ids, std::int64_t id) {
  if (id > 0 && id <= std::ssize(ids) && ids[id - 1] == id) return id - 1;
  const auto found = std::ranges::lower_bound(ids, id);
  if (found == ids.end() || *found != id) return std::nullopt;
  return found - ids.begin();
}

std::vector<std::uint32_t> rows_by_id(const std::string& file, std::span<const std::int64_t> ids) {
  std::vector<std::uint32_t> rows(ids.size());
  std::iota(rows.begin(), rows.end(), 0);
  const auto id_of = [&](std::uint32_t row) { return ids[row]; };
  if (!std::ranges::is_sorted(ids)) std::ranges::sort(rows, {}, id_of);
  if (const auto twice = std::ranges::adjacent_find(rows, {}, id_of); twice != rows.end())
    fail("{}: two atoms have the id {}", file, ids[*twice]);
  return rows;
}

AtomLabel lammps_label(std::string_view type, std::int64_t molecule, std::int64_t id) {
  AtomLabel label;
  label.name = ShortName(type.empty() ? "X" : type);
  label.residue_name = ShortName(molecule == 0 ? "UNK" : "MOL");
  // The segment keeps a lone atom apart from the molecule with its number.
  if (molecule != 0) label.segment = label.residue_name;
  label.residue = static_cast<std::int32_t>(molecule == 0 ? id : molecule);
  return label;
}

}  // namespace darkfield
