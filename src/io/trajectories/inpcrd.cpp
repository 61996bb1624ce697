// Amber's inpcrd and restart files.
#include "base/text.hpp"
#include "io/text/atom_record.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kFieldWidth = 12;

// The count follows a title, which may be blank, and may itself be followed by the time.
std::size_t read_atom_count(LineReader& reader, Frame& frame) {
  std::vector<std::string_view> words;
  bool titled = false;
  std::string_view line;
  if (reader.next(line)) titled = !trim(line).empty();
  while (reader.next(line)) {
    split_words(line, words);
    if (words.empty()) continue;
    if (const auto count = parse_integer(words[0]); count && *count > 0) {
      check_atom_count(reader, *count);
      if (words.size() > 1) frame.time = parse_real(words[1]);
      return *count;
    }
    if (titled) break;
    titled = true;
  }
  reader.fail("expected the number of atoms, as in an Amber inpcrd");
}

}  // namespace

Coordinates open_inpcrd(const Path& path, Observer& /*observer*/, const TopologyHints& expected) {
  LineReader reader(path);
  Frame frame;
  const std::size_t count = read_atom_count(reader, frame);
  std::vector<std::string_view> words;
  std::size_t numbers = 0;
  Vec3 triple{}, last{}, before_last{};
  bool in_columns = false;  // whether the line before was a full one of six fields
  for (std::string_view line; reader.next(line);) {
    if (in_columns && !reader.line_was_terminated() && line.size() % kFieldWidth != 0 &&
        !is_blank(line.back())) {
      reader.fail("the file is cut off in the middle of a number");
    }
    in_columns = line.size() == 6 * kFieldWidth;
    split_numbers(line, kFieldWidth, words);
    for (const std::string_view word : words) {
      triple[numbers % 3] = read_decimal(reader, word, "a coordinate");
      if (++numbers % 3 != 0) continue;
      before_last = last;
      last = triple;
      if (frame.positions.size() == count) continue;
      check_position(reader, triple);
      frame.positions.push_back(triple);
    }
  }
  if (frame.positions.size() < count) {
    reader.fail("the header claims {} atoms, but the file ends after {}", count,
                frame.positions.size());
  }

  // Velocities may follow, and then the cell's sides, with or without its angles.
  std::size_t rest = numbers - 3 * count;
  const bool angles = rest == 6 && std::min({last[0], last[1], last[2]}) >= 30;
  if (rest >= 3 * count && !angles) rest -= 3 * count;
  if (rest == 3 || rest == 6) {
    const std::string where = reader.place().text();
    frame.cell = rest == 3 ? checked_cell(where, last, expected.needed_angles(where))
                           : checked_cell(where, before_last, last);
  } else if (rest != 0) {
    reader.fail("the {} numbers after the {} atoms are neither their velocities nor a cell",
                numbers - 3 * count, count);
  }
  return single_frame(std::move(frame));
}

}  // namespace darkfield
