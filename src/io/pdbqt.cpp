#include "io/pdbqt.hpp"

#include "base/text.hpp"
#include "io/atom_record.hpp"
#include "io/elements.hpp"
#include "io/pdb_record.hpp"

namespace darkfield {
namespace {

std::uint8_t element_from_autodock_type(std::string_view type) {
  if (type == "A" || type.starts_with("CG")) return 6;
  if (type == "W") return 0;  // a site for water
  for (const std::string_view bonding : {"HD", "HS", "NA", "NS", "OA", "OS", "SA"}) {
    if (type == bonding) return element_from_symbol(type.substr(0, 1));
  }
  return element_from_symbol(type);
}

// The charge is in columns 71 to 76. Text may touch it, and one with four decimals sticks out.
std::pair<std::size_t, std::size_t> charge_columns(std::string_view line) {
  std::size_t first = 71, last = 76;
  if (line.size() < last) return {first, last};
  if (is_digit(line[70]) && (line[69] == '-' || line[69] == '+')) --first;
  while (last < line.size() && is_digit(line[last])) ++last;
  return {first, last};
}

}  // namespace

Atoms read_pdbqt(LineReader& reader, Observer& observer) {
  Atoms atoms;
  std::string spaced;
  for (std::string_view line; reader.next(line);) {
    if (is_record(trim(line), "MODEL") && atoms.size() > 0) {
      observer.warn(reader.place().text() + ": the file has several poses; using the first");
      break;
    }
    if (!is_atom_line(line)) continue;
    line = aligned_atom_line(reader, line, spaced);
    check_atom_count(reader, atoms.size() + 1);
    const auto [first, last] = charge_columns(line);
    if (line.size() < last)
      reader.fail("the line is too short: the charge belongs in columns 71 to 76");
    atoms.positions.push_back(read_pdb_position(reader, line));
    atoms.charges.push_back(read_charge(reader, columns(line, first, last)));
    atoms.labels.push_back(read_pdb_label(line));
    atoms.labels.back().atomic_number = element_from_autodock_type(trim(line.substr(last)));
  }
  if (atoms.size() == 0) fail("{}: no ATOM or HETATM lines, so no atoms", reader.name());
  return atoms;
}

}  // namespace darkfield
