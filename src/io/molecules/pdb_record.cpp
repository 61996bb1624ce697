#include "io/molecules/pdb_record.hpp"

#include <charconv>

#include "base/text.hpp"
#include "io/text/atom_record.hpp"

namespace darkfield {
namespace {

// Past 9999, writers wrap, take the insertion code's column, or count on in hybrid-36 from "A000"
// or, as VMD does, in hexadecimal.
void read_residue_columns(std::string_view line, AtomLabel& label) {
  const std::string_view number = columns(line, 23, is_digit(line[26]) ? 27 : 26);
  if (is_letter(line[26])) label.insertion_code = line[26];
  if (const auto value = parse_integer(number)) {
    label.residue = static_cast<std::int32_t>(*value);
  } else if (number.size() == 4 && is_letter(number[0])) {
    constexpr int kPerLetter = 36 * 36 * 36;
    std::from_chars(number.data(), number.data() + 4, label.residue, 36);
    label.residue += 10000 + (number[0] >= 'a' ? 16 : -10) * kPerLetter;
  } else {
    std::from_chars(number.data(), number.data() + number.size(), label.residue, 16);
  }
}

// Editors put tabs for the blanks up to every eighth column. The decimal points show if one did.
std::string without_tabs(const LineReader& reader, std::string_view line) {
  constexpr std::size_t kTabStop = 8;
  std::string spaced;
  for (const char c : line) {
    spaced.append(c == '\t' ? kTabStop - spaced.size() % kTabStop : 1, c == '\t' ? ' ' : c);
  }
  const bool aligned =
      spaced.size() >= 54 && spaced[34] == '.' && spaced[42] == '.' && spaced[50] == '.';
  if (!aligned && line.find('\t') < 54)
    reader.fail("the line has tabs, but this format has fixed columns; use spaces");
  return spaced;
}

}  // namespace

bool is_atom_line(std::string_view line) {
  line = trim(line);
  return line.starts_with("HETATM") || is_record(line, "ATOM");
}

bool is_record(std::string_view line, std::string_view name) {
  return line.starts_with(name) && (line.size() == name.size() || !is_letter(line[name.size()]));
}

std::string_view aligned_atom_line(const LineReader& reader, std::string_view line,
                                   std::string& spaced) {
  while (!line.empty() && is_blank(line.front())) line.remove_prefix(1);
  if (trim(line).find('\t') != std::string_view::npos) line = spaced = without_tabs(reader, line);
  if (line.size() < 54) reader.fail("the line is too short: x, y and z belong in columns 31 to 54");
  while (line.size() > 54 && line[34] != '.' && is_digit(line[10]) && is_digit(line[11])) {
    line.remove_prefix(1);
  }
  return line;
}

bool is_hetero_line(std::string_view line) {
  return line.substr(0, 6).find("ATM") != std::string_view::npos;
}

Vec3 read_pdb_position(const LineReader& reader, std::string_view line) {
  return read_position(reader, columns(line, 31, 38), columns(line, 39, 46), columns(line, 47, 54));
}

AtomLabel read_pdb_label(std::string_view line) {
  AtomLabel label;
  label.hetero = is_hetero_line(line);
  label.name = ShortName(columns(line, 13, 16));
  label.residue_name = ShortName(columns(line, 18, 21));
  label.chain = ShortName(columns(line, 22, 22));
  read_residue_columns(line, label);
  return label;
}

}  // namespace darkfield
