#include "fit/io/charge_writers.hpp"

#include <iterator>

#include "base/elements.hpp"
#include "base/text.hpp"
#include "io/text/table_row.hpp"

namespace darkfield {
namespace {

// A name as one MOL2 field: no blanks, and no leading # or @, which start comments and sections.
std::string mol2_word(std::string_view name, std::string_view if_empty) {
  std::string word = printable(name.empty() ? if_empty : name);
  std::ranges::replace(word, ' ', '_');
  if (word[0] == '#' || word[0] == '@') word[0] = '_';
  return word;
}

std::string atom_line(std::string_view id, std::string_view name, const Vec3& at,
                      std::string_view type, std::string_view residue,
                      std::string_view residue_name, double charge) {
  return fmt::format("{:>7} {:<8} {:10.4f} {:10.4f} {:10.4f} {:<6} {:>4} {:<8} {:10.{}f}", id, name,
                     at[0], at[1], at[2], type, residue, residue_name, charge, kChargeDecimals);
}

std::string recharged_atom(const LineReader& reader, const std::vector<std::string_view>& words,
                           std::size_t atom, std::span<const double> charges,
                           std::span<const Vec3> positions) {
  if (words.size() < 6 || atom >= charges.size())
    reader.fail("the file has changed since it was opened");
  const Vec3 at = positions.empty() ? Vec3{reader.real(words[2], "x"), reader.real(words[3], "y"),
                                           reader.real(words[4], "z")}
                                    : positions[atom];
  std::string line = atom_line(words[0], words[1], at, words[5], words.size() > 6 ? words[6] : "1",
                               words.size() > 7 ? words[7] : "MOL", charges[atom]);
  for (std::size_t i = 9; i < words.size(); ++i) line += fmt::format(" {}", words[i]);
  return line;
}

}  // namespace

std::string mol2_text(std::string_view name, const Atoms& atoms, const Mol2Topology& topology) {
  std::string text =
      fmt::format("@<TRIPOS>MOLECULE\n{}\n{:5} {:5}     1     0     0\nSMALL\nUSER_CHARGES\n\n",
                  mol2_word(name, "MOL"), atoms.size(), topology.bonds.size());
  text += "@<TRIPOS>ATOM\n";
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    const AtomLabel& label = atoms.labels[i];
    text += atom_line(std::to_string(i + 1), mol2_word(label.name.view(), "X"), atoms.positions[i],
                      topology.types[i], std::to_string(label.residue),
                      mol2_word(label.residue_name.view(), "MOL"), atoms.charges[i]);
    text += '\n';
  }
  text += "@<TRIPOS>BOND\n";
  std::size_t number = 0;
  for (const auto& [first, second, order] : topology.bonds)
    text += fmt::format("{:6} {:5} {:5} {}\n", ++number, first + 1, second + 1, order);
  return text + fmt::format("@<TRIPOS>SUBSTRUCTURE\n{:6} {:<8}     1 TEMP 0 **** **** 0 ROOT\n",
                            atoms.labels[0].residue,
                            mol2_word(atoms.labels[0].residue_name.view(), "MOL"));
}

std::string recharged_mol2(LineReader& reader, std::span<const double> charges,
                           std::span<const Vec3> positions) {
  std::string text, section;
  std::vector<std::string_view> words;
  std::size_t atoms = 0;
  int after_counts = -1;  // data lines since the counts: 1 is the molecule type, 2 the charge type
  for (std::string_view line; reader.next(line);) {
    split_words(line, words);
    const bool comment = !words.empty() && words[0][0] == '#';
    const bool heading = !words.empty() && words[0][0] == '@';
    if (heading) {
      section = upper(words[0]);
      after_counts = -1;
      if (section == "@<TRIPOS>MOLECULE" && atoms > 0) break;
    }
    const bool data = !heading && !comment && !words.empty();
    // If two successive lines start with an integer, the first was the molecule's name.
    if (data && after_counts <= 0 && parse_integer(words[0])) {
      after_counts = 0;
    } else if (data && after_counts >= 0) {
      ++after_counts;
    }
    if (data && section == "@<TRIPOS>MOLECULE" &&
        (after_counts == 2 || upper(words[0]) == "NO_CHARGES")) {
      text += "USER_CHARGES";
    } else if (data && section == "@<TRIPOS>ATOM") {
      text += recharged_atom(reader, words, atoms++, charges, positions);
    } else {
      text += line;
    }
    text += '\n';
  }
  return text;
}

std::string charges_csv(const Atoms& atoms) {
  std::string text = "atom,name,element,resid,x,y,z,charge\n";
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    const AtomLabel& label = atoms.labels[i];
    const auto& [x, y, z] = atoms.positions[i];
    fmt::format_to(std::back_inserter(text), "{},{},{},{},{:.6f},{:.6f},{:.6f},{:.{}f}\n", i + 1,
                   csv_cell(label.name.view()), element_symbol(label.atomic_number), label.residue,
                   x, y, z, atoms.charges[i], kChargeDecimals);
  }
  return text;
}

}  // namespace darkfield
