// The ESP files that Gaussian writes with IOp(6/50=1).
#include <algorithm>

#include "base/elements.hpp"
#include "base/text.hpp"
#include "fit/io/esp_rows.hpp"
#include "io/text/number_text.hpp"

namespace darkfield {
namespace {

std::string in_plain_capitals(std::string_view line) {
  std::string plain = upper(trim(line));
  std::ranges::replace(plain, '\t', ' ');
  return plain;
}

// The number after `label` and an equals sign.
std::optional<std::int64_t> labelled(const LineReader& reader, std::string_view line,
                                     std::string_view label) {
  const std::size_t at = line.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  std::string_view rest = trim(line.substr(at + label.size()));
  if (!rest.starts_with('=')) return std::nullopt;
  rest.remove_prefix(1);
  return reader.integer(take_number(rest), label);
}

}  // namespace

bool starts_gaussian_esp(std::string_view line) {
  return in_plain_capitals(line).find("ESP FILE") != std::string::npos;
}

bool read_gaussian_esp(LineReader& reader, EspBlock& block) {
  block = {};
  bool begun = false;
  for (std::string_view text; reader.next(text);) {
    const std::string line = in_plain_capitals(text);
    if (line.empty() || line[0] == '!' || line[0] == '#') continue;
    if (!begun && !starts_gaussian_esp(line))
      reader.fail("found {} after the last of the points that #POINTS counts", quote(trim(text)));
    if (!begun && line.find("ATOMIC UNITS") == std::string::npos)
      reader.fail("expected 'ESP FILE - ATOMIC UNITS'");
    begun = true;
    if (const auto charge = labelled(reader, line, "CHARGE")) block.total_charge = *charge;
    if (const auto atoms = labelled(reader, line, "#ATOMS")) {
      read_claimed_rows(reader, *atoms, "atom", [&](Cells words) {
        if (words.size() < 4 || words.size() > 5 || parse_real(words[0])) return false;
        block.elements.push_back(element_from_symbol(words[0]));
        block.nuclei.push_back(read_nucleus(reader, words.subspan(1)));
        return true;
      });
    } else if (const auto points = labelled(reader, line, "#POINTS")) {
      if (block.nuclei.empty()) reader.fail("the points come before any line with #ATOMS");
      read_esp_points(reader, *points, block);
      return true;
    }
  }
  if (begun) reader.fail("the file ends before its line with #POINTS");
  return false;
}

}  // namespace darkfield
