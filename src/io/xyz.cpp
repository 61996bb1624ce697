#include "io/xyz.hpp"

#include <utility>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/atom_record.hpp"
#include "io/elements.hpp"
#include "io/number_row.hpp"

namespace darkfield {
namespace {

// A symbol, which a number may follow as in "C12", or an atomic number. X and Bq mark a site that
// is no atom.
std::uint8_t read_element(const LineReader& reader, std::string_view word) {
  if (const auto number = parse_integer(word); number >= 0 && number <= kElements) return *number;
  const std::string symbol = lower({word.begin(), std::ranges::find_if_not(word, is_letter)});
  const std::uint8_t element = element_from_symbol(symbol);
  if (element == 0 && !is_among(symbol, "x bq ep lp"))
    reader.fail("{} is not an element", quote(word));
  return element;
}

}  // namespace

void read_xyz(LineReader& reader, const std::function<void(Atoms)>& take) {
  NumberRow row;
  std::size_t frames = 0;
  for (std::string_view line; reader.next(line);) {
    const auto& first = row.split(line);
    if (first.empty()) continue;
    const auto count = parse_integer(first[0]);
    if (!count || *count < 1)
      reader.fail("expected the count of atoms of an XYZ file, found {}", quote(trim(line)));
    check_atom_count(reader, *count);
    bool titled = reader.next(line) && !trim(line).empty();
    Atoms atoms;
    while (atoms.labels.size() < static_cast<std::size_t>(*count)) {
      if (!reader.next(line))
        reader.fail("the file ends after {} of its {}", atoms.labels.size(),
                    counted(*count, "atom"));
      const auto& words = row.split(line);
      if (words.empty()) continue;
      // Blank lines may have pushed the title down. If this was an atom, the count will not agree.
      const bool is_atom = words.size() >= 4 && parse_real(words[1]);
      if (!std::exchange(titled, true) && !is_atom) continue;
      if (words.size() < 4)
        reader.fail("expected an element and x y z, found {}", quote(trim(line)));
      atoms.labels.emplace_back().atomic_number = read_element(reader, words[0]);
      atoms.positions.push_back(read_position(reader, words[1], words[2], words[3]));
    }
    take(std::move(atoms));
    ++frames;
  }
  if (frames == 0) fail("{}: the file is empty", reader.name());
}

}  // namespace darkfield
