// The PSF topology of CHARMM, NAMD and X-PLOR.
#include "base/elements.hpp"
#include "base/text.hpp"
#include "io/molecules/readers.hpp"
#include "io/text/atom_record.hpp"

namespace darkfield {
namespace {

using Words = std::vector<std::string_view>;

bool is_decimal(std::string_view word) {
  return has_point(word) && parse_real(word);
}

std::int64_t read_psf_atom_count(LineReader& reader) {
  std::string_view line;
  while (reader.next(line) && trim(line).empty()) continue;
  if (!trim(line).starts_with("PSF")) reader.fail("not a PSF file: it does not start with PSF");
  while (reader.next(line)) {
    const std::size_t mark = line.find("!NATOM");
    if (mark == std::string_view::npos) continue;
    const auto count = parse_integer(trim(line.substr(0, mark)));
    if (!count) continue;  // a remark
    if (*count <= 0) reader.fail("the file has no atoms");
    check_atom_count(reader, *count);
    return *count;
  }
  reader.fail("no line with the number of atoms and !NATOM");
}

void read_atom(const LineReader& reader, Words& words, Atoms& atoms) {
  // With a blank segment name, the charge stands where the type would.
  if (words.size() >= 7 && is_decimal(words[5])) words.insert(words.begin() + 1, "");
  AtomLabel label;
  // After the mass comes a whole number. With a column too many, the mass stands there.
  if (words.size() < 8 || !is_decimal(words[7]) || !read_residue(words[2], label) ||
      (words.size() > 8 && is_decimal(words[8]))) {
    reader.fail("expected serial, segment, residue number and name, atom name, type, charge, mass");
  }
  label.segment = ShortName(words[1]);
  label.residue_name = ShortName(words[3]);
  label.name = ShortName(words[4]);
  const double mass = reader.real(words[7], "the mass");
  if (mass < 0) reader.fail("the mass {:g} is negative; it belongs after the charge", mass);
  label.atomic_number = element_from_mass_or_name(mass, label);
  atoms.charges.push_back(read_charge(reader, words[6]));
  atoms.labels.push_back(label);
}

// The list of bonds follows the atoms, if the file goes on.
void read_psf_bonds(LineReader& reader, Topology& topology) {
  std::string_view line;
  do {
    if (!reader.next(line)) return;
  } while (trim(line).empty());
  if (line.find('!') == std::string_view::npos && has_point(line))
    reader.fail("the header claims {} atoms, but the list goes on", topology.size());
  const std::size_t mark = line.find("!NBOND");
  if (mark == std::string_view::npos) return;
  const std::int64_t count = reader.integer(line.substr(0, mark), "the number of bonds");
  Words words;
  Bond bond{};
  std::size_t ends = 0;
  while (std::ssize(topology.bonds) < count) {
    if (!reader.next(line) || line.find('!') != std::string_view::npos) {
      reader.fail("the header claims {} bonds, but the list ends after {}", count,
                  topology.bonds.size());
    }
    split_words(line, words);
    for (const std::string_view word : words) {
      const std::int64_t atom = reader.integer(word, "an atom of a bond");
      if (atom < 1 || atom > std::ssize(topology.labels))
        reader.fail("a bond names atom {}, but there are {}", atom, topology.size());
      bond[ends % 2] = atom - 1;
      if (++ends % 2 == 0) topology.bonds.push_back(bond);
    }
    check_atom_count(reader, topology.bonds.size());
  }
}

}  // namespace

Topology read_psf(LineReader& reader) {
  const std::size_t count = read_psf_atom_count(reader);
  Topology atoms;
  atoms.has_masses = true;
  Words words;
  for (std::string_view line; atoms.size() < count;) {
    if (!reader.next(line) || line.find("!NBOND") != std::string_view::npos) {
      reader.fail("the header claims {} atoms, but the list ends after {}", count, atoms.size());
    }
    split_words(line, words);
    if (!words.empty()) read_atom(reader, words, atoms);
  }
  read_psf_bonds(reader, atoms);
  return atoms;
}

}  // namespace darkfield
