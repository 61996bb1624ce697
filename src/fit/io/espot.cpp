// Amber's espot: counts, nuclei and then points, for one geometry after another.
#include <algorithm>

#include "base/elements.hpp"
#include "base/text.hpp"
#include "fit/io/esp_rows.hpp"

namespace darkfield {
namespace {

// Atoms, then points, in five columns each, which touch from 10,000 points on. The line may go
// on, with the charge and a name.
std::optional<std::array<std::int64_t, 2>> espot_counts(std::string_view line) {
  constexpr std::size_t kWidth = 5;
  std::vector<std::string_view> words;
  split_words(line, words);
  if (words.empty()) return std::nullopt;
  const std::size_t start = words[0].data() - line.data(), stop = start + words[0].size();
  if (start < kWidth && stop >= 2 * kWidth) {
    words.insert(words.begin() + 1, line.substr(kWidth, stop - kWidth));
    words[0] = line.substr(start, kWidth - start);
  }
  if (words.size() < 2) return std::nullopt;
  const auto atoms = parse_integer(words[0]), points = parse_integer(words[1]);
  if (!atoms || !points) return std::nullopt;
  return std::array{*atoms, *points};
}

}  // namespace

// Whole numbers could also start a table, but then all of its rows would be alike.
bool starts_espot(LineReader& reader, std::string_view line) {
  constexpr std::size_t kLeastIndent = 10;
  const auto counts = espot_counts(line);
  if (!counts) return false;
  TableRow row;
  Cells words = row.split(line);
  const std::size_t first_width = words.size();
  if (!next_esp_row(reader, row, line, words)) return false;
  if (line.find_first_not_of(' ') >= kLeastIndent && line.find('.') != std::string_view::npos)
    return true;
  const std::size_t width = words.size();
  const bool has_element = width == 4 && (parse_integer(words[3]) || !parse_real(words[3]));
  const bool like_table = width == 4 && (!has_element || first_width == 4);
  for (std::int64_t i = 0; i < (*counts)[0]; ++i) {
    if (!next_esp_row(reader, row, line, words)) return false;
  }
  return words.size() == 4 && !like_table;
}

bool read_espot(LineReader& reader, EspBlock& block) {
  block = {};
  TableRow row;
  std::string_view line;
  if (Cells words; !next_esp_row(reader, row, line, words)) return false;
  const auto counts = espot_counts(line);
  if (!counts) {
    reader.fail("expected the end of the file, or the next counts of atoms and points, not {}",
                quote(trim(line)));
  }
  read_claimed_rows(reader, (*counts)[0], "atom", [&](Cells words) {
    const auto element = words.size() > 3 ? parse_integer(words[3]) : 0;
    if (words.size() < 3 || (!element && parse_real(words[3]))) return false;
    block.nuclei.push_back(read_nucleus(reader, words));
    block.elements.push_back(element > 0 && element <= kElements ? *element : 0);
    return true;
  });
  if (std::ranges::max(block.elements) == 0) block.elements.clear();
  read_esp_points(reader, (*counts)[1], block);
  return true;
}

}  // namespace darkfield
