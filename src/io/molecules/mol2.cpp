// Tripos MOL2.
#include <unordered_map>
#include <utility>

#include "base/elements.hpp"
#include "base/text.hpp"
#include "io/molecules/pdb_record.hpp"
#include "io/molecules/readers.hpp"
#include "io/text/atom_record.hpp"

namespace darkfield {
namespace {

using Words = std::vector<std::string_view>;

// Sybyl's types start with the symbol ("C.ar", "Cl"), and GAFF's are in lower case ("ca", "cl").
// Any other is left to the atom's name: those in capitals ("CA", "NA", "HGA1"), "opls_135", and
// GLYCAM's that look like symbols.
std::uint8_t element_from_type(std::string_view type, const AtomLabel& label) {
  if (type[0] >= 'a') {
    const std::uint8_t ion = element_from_symbol(type.substr(0, type.find_first_of("+-")));
    return ion != 0 && ion == guess_element(label) ? ion : element_from_gaff_type(type);
  }
  const std::size_t stop = type.find_first_of(".+-");
  if (stop == std::string_view::npos && type.size() > 1 && type[1] < 'a') return 0;
  if (type == "Os" || type == "Ho" || type == "Sm") return 0;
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
  if (words.size() > 9 && parse_real(words[9])) {
    reader.fail(
        "both {} and {} may be the charge; expected id, name, x, y, z, type, residue number and "
        "name, charge",
        quote(words[8]), quote(words[9]));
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
  read_substructure(words, label);
  label.atomic_number = element_from_type(words[5], label);
}

// Reads one molecule's records.
class Mol2Molecule {
 public:
  // `more` says on entry and on return whether the reader is just past a molecule's first line.
  Mol2Molecule(LineReader& reader, bool& more) : reader_(reader) {
    part.declared = true;
    part.line = reader.place().line;
    if (std::exchange(more, false)) section_ = kMolecule;
    for (std::string_view line; !more && reader.next(line);) {
      split_words(line, words_);
      ++lines_in_section_;
      if (words_.empty() || words_[0][0] == '#') continue;
      if (words_[0][0] == '@') {
        more = begin_section();
      } else if (section_ == kAtom) {
        add_atom();
      } else if (section_ == kMolecule) {
        read_header(line);
      } else if (section_ == kBond && words_.size() < 6) {
        add_bond();
      } else if (section_.empty() || section_ == kBond || section_ == "@<TRIPOS>SUBSTRUCTURE") {
        if (std::ranges::count(line, '.') >= 3 && may_hold_atom(line))
          reader.fail("{} may be an atom, but is not under {}", quote(trim(line)), kAtom);
      }
    }
    finish(more);
  }

  std::string name;
  FilePart part;

 private:
  static constexpr std::string_view kMolecule = "@<TRIPOS>MOLECULE", kAtom = "@<TRIPOS>ATOM",
                                    kBond = "@<TRIPOS>BOND";

  // Returns whether the section starts the next molecule.
  bool begin_section() {
    section_ = upper(words_[0]);
    lines_in_section_ = 0;
    if (section_ == kAtom && !part.labels.empty())
      reader_.fail("a second list of atoms, with no line that starts with {} before it", kMolecule);
    if (section_ != kMolecule) return false;
    if (part.labels.empty() && atoms_claimed_.value_or(0) > 0) finish(true);
    return !part.labels.empty();
  }

  void read_header(std::string_view line) {
    const auto count = parse_integer(words_[0]);
    if (lines_in_section_ == 1 || (name.empty() && !atoms_claimed_ && !count)) {
      name = trim(line);
      return;
    }
    // After the name come the counts. Of two rows of numbers, the first was a name.
    if (count && (!atoms_claimed_ || words_.size() > 1) && lines_in_section_ <= 4) {
      atoms_claimed_ = count;
      bonds_claimed_ = words_.size() > 1 ? parse_integer(words_[1]).value_or(0) : 0;
    }
    no_charges_ = no_charges_ || upper(words_[0]) == "NO_CHARGES";
  }

  void add_atom() {
    read_atom(reader_, words_, part);
    ids_.push_back(parse_integer(words_[0]).value_or(0));
    charge_is_number_ = charge_is_number_ && words_.size() > 8 && words_[8] == words_[6];
  }

  void add_bond() {
    const auto id = [&](std::size_t i) {
      return i < words_.size() ? parse_integer(words_[i]).value_or(-1) : -1;
    };
    bond_ids_.push_back({id(1), id(2)});
    check_atom_count(reader_, bond_ids_.size());
  }

  // The potential needs no bonds, so an incomplete or invalid list is dropped, not refused.
  void index_bonds() {
    std::unordered_map<std::int64_t, std::uint32_t> indices;
    const auto index_of = [&](std::int64_t id) -> std::optional<std::uint32_t> {
      if (id > 0 && id <= std::ssize(ids_) && ids_[id - 1] == id) return id - 1;
      for (std::uint32_t i = indices.empty() ? 0 : ids_.size(); i < ids_.size(); ++i)
        indices[ids_[i]] = i;
      const auto found = indices.find(id);
      return found == indices.end() ? std::nullopt : std::optional(found->second);
    };
    for (const auto& [first, second] : bond_ids_) {
      if (const auto a = index_of(first), b = index_of(second); a && b)
        part.bonds.push_back({*a, *b});
    }
    if (std::ssize(part.bonds) < std::max<std::int64_t>(bonds_claimed_, std::ssize(bond_ids_)))
      part.bonds.clear();
  }

  void finish(bool more) {
    const std::string& file = reader_.name();
    if (part.labels.empty()) fail("{}: no @<TRIPOS>ATOM lines, so no atoms", file);
    if (atoms_claimed_ && *atoms_claimed_ != std::ssize(part.labels)) {
      fail("{}: the header claims {} atoms, but the molecule has {}", file, *atoms_claimed_,
           part.labels.size());
    }
    if (!more && std::ssize(bond_ids_) < bonds_claimed_ &&
        (!reader_.line_was_terminated() || (section_ == kBond && !bond_ids_.empty()))) {
      reader_.fail("the header claims {} bonds, but the file ends after {}; is it cut off?",
                   bonds_claimed_, bond_ids_.size());
    }
    index_bonds();
    // A column that only repeats the residue's number is not the charge.
    if (no_charges_ || (charge_is_number_ && part.bonds.size() > 1)) part.charges.clear();
  }

  LineReader& reader_;
  Words words_;
  std::string section_;
  long lines_in_section_ = 0;
  std::optional<std::int64_t> atoms_claimed_;
  std::int64_t bonds_claimed_ = 0;
  bool no_charges_ = false;
  bool charge_is_number_ = true;
  std::vector<std::int64_t> ids_;
  std::vector<std::array<std::int64_t, 2>> bond_ids_;
};

}  // namespace

Topology read_mol2(LineReader& reader, Observer& observer, const MoleculeChoice& choice) {
  std::vector<FilePart> parts;
  for (bool more = false; more || parts.empty();) {
    observer.check_cancelled();
    parts.push_back(Mol2Molecule(reader, more).part);
  }
  return choose_molecule(reader.name(), std::move(parts), choice, observer);
}

std::vector<std::pair<std::string, Atoms>> read_mol2_library(LineReader& reader) {
  std::vector<std::pair<std::string, Atoms>> molecules;
  for (bool more = false; more || molecules.empty();) {
    Mol2Molecule molecule(reader, more);
    molecules.emplace_back(std::move(molecule.name), std::move(molecule.part));
  }
  return molecules;
}

}  // namespace darkfield
