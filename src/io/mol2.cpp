#include "io/mol2.hpp"

#include <utility>

#include "base/text.hpp"
#include "io/atom_record.hpp"
#include "io/elements.hpp"

namespace darkfield {
namespace {

using Words = std::vector<std::string_view>;

// Sybyl's types start with the symbol ("C.ar", "Cl"), and GAFF's are in lower case ("ca", "cl").
// Amber's in capitals ("CA", "NA") are left to the atom's name.
std::uint8_t element_from_type(std::string_view type) {
  if (type[0] >= 'a') return element_from_gaff_type(type);
  const std::size_t stop = type.find_first_of(".+-");
  if (stop == std::string_view::npos && type.size() > 1 && type[1] < 'a') return 0;
  return element_from_symbol(type.substr(0, stop));
}

// A substructure's name may end in the residue's own number, as in "ALA17".
void read_substructure(const Words& words, AtomLabel& label) {
  if (words.size() > 6) read_residue(words[6], label);
  if (words.size() <= 7 || words[7] == "****") return;
  std::string_view name = words[7];
  const std::size_t stop = name.find_last_not_of("0123456789") + 1;
  if (name.size() > 3 && stop > 0 && stop < name.size() && name != "TIP3") {
    read_residue(name.substr(stop), label);
    name = name.substr(0, stop);
  }
  label.residue_name = ShortName(name);
}

void read_atom(const LineReader& reader, const Words& words, Atoms& atoms) {
  if (words.size() < 6) {
    reader.fail(
        "too few fields; expected id, name, x, y, z, type, residue number and name, charge");
  }
  const bool charged = words.size() > 8;
  if (!atoms.labels.empty() && charged == atoms.charges.empty()) {
    reader.fail("this atom has {} charge, unlike those before it", charged ? "a" : "no");
  }
  check_atom_count(reader, atoms.labels.size() + 1);
  atoms.positions.push_back(read_position(reader, words[2], words[3], words[4]));
  if (charged) atoms.charges.push_back(read_charge(reader, words[8]));
  AtomLabel& label = atoms.labels.emplace_back();
  label.name = ShortName(words[1]);
  label.atomic_number = element_from_type(words[5]);
  read_substructure(words, label);
}

// `more` says on entry and on return whether the reader stands just after a molecule's first line.
Atoms read_molecule(LineReader& reader, bool& more, std::string& name) {
  Atoms atoms;
  Words words;
  std::string section = std::exchange(more, false) ? "@<TRIPOS>MOLECULE" : "";
  long lines_in_section = 0;
  std::optional<std::int64_t> claimed;
  bool no_charges = false;
  for (std::string_view line; reader.next(line);) {
    split_words(line, words);
    ++lines_in_section;
    if (words.empty() || words[0][0] == '#') continue;
    if (words[0][0] == '@') {
      section = upper(words[0]);
      lines_in_section = 0;
      if (section == "@<TRIPOS>MOLECULE" && !atoms.labels.empty()) {
        more = true;
        break;
      }
    } else if (section == "@<TRIPOS>ATOM") {
      read_atom(reader, words, atoms);
    } else if (section == "@<TRIPOS>MOLECULE" &&
               (lines_in_section == 1 || (name.empty() && !claimed && !parse_integer(words[0])))) {
      name = trim(line);
    } else if (section == "@<TRIPOS>MOLECULE") {
      // After the name come the counts. Of two rows of numbers, the first was a name.
      if (const auto count = parse_integer(words[0]);
          count && (!claimed || words.size() > 1) && lines_in_section <= 4) {
        claimed = count;
      }
      no_charges = no_charges || upper(words[0]) == "NO_CHARGES";
    }
  }
  if (atoms.labels.empty()) fail("{}: no @<TRIPOS>ATOM lines, so no atoms", reader.name());
  if (claimed && *claimed != static_cast<std::int64_t>(atoms.labels.size())) {
    fail("{}: the header claims {} atoms, but the molecule has {}", reader.name(), *claimed,
         atoms.labels.size());
  }
  if (no_charges) atoms.charges.clear();
  return atoms;
}

}  // namespace

Atoms read_mol2(LineReader& reader, Observer& observer) {
  bool more = false;
  std::string name;
  Atoms atoms = read_molecule(reader, more, name);
  if (more)
    observer.warn(reader.place().text() + ": the file has several molecules; using the first");
  return atoms;
}

std::vector<std::pair<std::string, Atoms>> read_mol2_library(LineReader& reader) {
  std::vector<std::pair<std::string, Atoms>> molecules;
  for (bool more = false; more || molecules.empty();) {
    auto& [name, atoms] = molecules.emplace_back();
    atoms = read_molecule(reader, more, name);
  }
  return molecules;
}

}  // namespace darkfield
