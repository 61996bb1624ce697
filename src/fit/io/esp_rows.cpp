#include "fit/io/esp_rows.hpp"

#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "io/text/atom_record.hpp"
#include "io/text/table.hpp"

namespace darkfield {

bool next_esp_row(LineReader& reader, TableRow& row, std::string_view& line, Cells& words) {
  while (reader.next(line)) {
    words = row.split(before_comment(line));
    if (!words.empty()) return true;
  }
  return false;
}

Vec3 read_nucleus(const LineReader& reader, Cells words) {
  const auto [x, y, z] = read_position(reader, words[0], words[1], words[2]);
  return {x * kBohr, y * kBohr, z * kBohr};
}

void read_claimed_rows(LineReader& reader, std::int64_t count, std::string_view noun,
                       const std::function<bool(Cells)>& take) {
  if (count < 1) reader.fail("the count of {}s is {}", noun, count);
  TableRow row;
  std::string_view line;
  Cells words;
  for (std::int64_t i = 0; i < count; ++i) {
    if (!next_esp_row(reader, row, line, words))
      reader.fail("the file ends after {} of its {}", readable_count(i), counted(count, noun));
    if (!take(words))
      reader.fail("expected {} {} of {}, found {}", noun, i + 1, count, quote(trim(line)));
  }
}

void read_esp_points(LineReader& reader, std::int64_t count, EspBlock& block) {
  read_claimed_rows(reader, count, "point", [&](Cells words) {
    if (words.size() != 4) return false;
    block.values.push_back(read_potential(reader, words[0]));
    block.points.push_back(read_position(reader, words[1], words[2], words[3]));
    return true;
  });
  block.length_unit = kBohr;
  block.units = "au";
}

}  // namespace darkfield
