#include "io/esp_rows.hpp"

#include <cmath>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "io/atom_record.hpp"

namespace darkfield {

bool next_esp_row(LineReader& reader, NumberRow& row, std::string_view& line, EspNumbers& words) {
  while (reader.next(line)) {
    words = row.split(line);
    if (!words.empty()) return true;
  }
  return false;
}

double read_potential(const LineReader& reader, std::string_view word) {
  constexpr double kLargest = 1e15;
  const double value = reader.real(word, "the potential");
  if (std::abs(value) > kLargest) reader.fail("the potential {} is too large", quote(word));
  return value;
}

Vec3 read_nucleus(const LineReader& reader, EspNumbers words) {
  const auto [x, y, z] = read_position(reader, words[0], words[1], words[2]);
  return {x * kBohr, y * kBohr, z * kBohr};
}

void read_claimed_rows(LineReader& reader, std::int64_t count, std::string_view noun,
                       const std::function<bool(EspNumbers)>& take) {
  if (count < 1) reader.fail("the count of {}s is {}", noun, count);
  NumberRow row;
  std::string_view line;
  EspNumbers words;
  for (std::int64_t i = 0; i < count; ++i) {
    if (!next_esp_row(reader, row, line, words))
      reader.fail("the file ends after {} of its {}", readable_count(i), counted(count, noun));
    if (!take(words))
      reader.fail("expected {} {} of {}, found {}", noun, i + 1, count, quote(trim(line)));
  }
}

void read_esp_points(LineReader& reader, std::int64_t count, EspBlock& block) {
  read_claimed_rows(reader, count, "point", [&](EspNumbers words) {
    if (words.size() != 4) return false;
    block.values.push_back(read_potential(reader, words[0]));
    block.points.push_back(read_position(reader, words[1], words[2], words[3]));
    return true;
  });
  block.length_unit = kBohr;
  block.units = "au";
}

}  // namespace darkfield
