// AutoDock's PDBQT.
#include "base/elements.hpp"
#include "base/text.hpp"
#include "io/molecules/pdb_record.hpp"
#include "io/molecules/readers.hpp"
#include "io/text/atom_record.hpp"

namespace darkfield {
namespace {

std::uint8_t element_from_autodock_type(std::string_view type) {
  if (type == "A" || type == "GA" || type.starts_with("CG")) return 6;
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

Topology read_pdbqt(LineReader& reader, Observer& observer, const MoleculeChoice& choice) {
  std::string spaced;
  auto parts = read_parts(reader, observer, [&](std::string_view line, FilePart& part) {
    line = aligned_atom_line(reader, line, spaced);
    const auto [first, last] = charge_columns(line);
    if (line.size() < last)
      reader.fail("the line is too short: the charge belongs in columns 71 to 76");
    part.positions.push_back(read_pdb_position(reader, line));
    const std::string_view charge = columns(line, first, last), type = trim(line.substr(last));
    part.charges.push_back(read_charge(reader, charge));
    const std::size_t point = charge.find('.');
    if (point == 0 || point == std::string_view::npos || has_point(type) ||
        (!type.empty() && !is_letter(type[0]))) {
      reader.fail("expected the charge in columns 71 to 76 and then the atom type, not {}",
                  quote(trim(line.substr(first - 1))));
    }
    part.labels.push_back(read_pdb_label(line));
    part.labels.back().atomic_number = element_from_autodock_type(type);
    part.locations.push_back(line[kAltLocAt]);
  });
  return choose_molecule(reader.name(), std::move(parts), choice, observer);
}

}  // namespace darkfield
