#include "field/points/residue_rows.hpp"

#include <array>

#include "field/points/riders.hpp"
#include "io/text/table_row.hpp"

namespace darkfield {

ResidueRows residue_rows(const AtomsValue& source, const Output& output) {
  if (source.atoms.labels.empty())
    fail("{}: {} names no residues", output.path.string(), source.title);
  const std::vector<std::uint32_t> numbers = source.residues();
  std::vector<std::size_t> firsts;  // the first atom of each residue
  for (std::size_t atom = 0; atom < numbers.size(); ++atom) {
    if (numbers[atom] == firsts.size()) firsts.push_back(atom);
  }
  const std::array<std::vector<bool>, 2> lumps{source.matches("water"), source.matches("ions")};
  ResidueRows rows;
  std::vector<std::uint32_t> of_residue(firsts.size());
  for (std::size_t i = 0; i < firsts.size(); ++i) {
    if (lumps[0][firsts[i]] || lumps[1][firsts[i]]) continue;
    const AtomLabel& label = source.atoms.labels[firsts[i]];
    of_residue[i] = rows.names.size();
    rows.names.push_back(fmt::format("{},{},{}", csv_cell(label.residue_name.view()),
                                     residue_number(label), csv_cell(chain_or_segment(label))));
  }
  for (const bool is_water : {true, false}) {
    bool is_used = false;
    for (std::size_t i = 0; i < firsts.size(); ++i) {
      if (lumps[0][firsts[i]] != is_water || !(is_water || lumps[1][firsts[i]])) continue;
      of_residue[i] = rows.names.size();
      is_used = true;
    }
    if (is_used) rows.names.emplace_back(is_water ? "water,," : "ions,,");
  }
  for (const std::uint32_t number : numbers) rows.of_atom.push_back(of_residue[number]);
  return rows;
}

}  // namespace darkfield
