// GROMACS's gro files.
#include <algorithm>
#include <cstdint>

#include "base/text.hpp"
#include "io/text/atom_record.hpp"
#include "io/trajectories/text_trajectory.hpp"

namespace darkfield {
namespace {

class GroTrajectory final : public TextTrajectory {
 public:
  explicit GroTrajectory(const Path& path) : TextTrajectory(path) {}

 private:
  static constexpr std::size_t kLabelColumns = 20;

  bool take_frame(Frame* frame) override {
    std::string_view line;
    if (!next_filled_line(line)) return false;
    const auto time = time_in_title(line);
    // The title may be blank, and this line the count.
    const auto early_count = parse_integer(trim(line));
    line = needed_line();
    auto count = parse_integer(trim(line));
    if (!count && !early_count)
      reader().fail("expected the number of atoms after the title, not {}", quote(trim(line)));
    if (!count) put_back(line);
    const std::size_t atoms = take_count(count ? *count : *early_count);

    if (frame != nullptr) frame->positions.clear();
    for (std::size_t i = 0; i < atoms; ++i) {
      line = needed_line();
      if (frame != nullptr) frame->positions.push_back(position_in(line, i == 0));
      if (is_opening()) add_label(line);
    }
    line = needed_line();
    if (frame != nullptr) start_frame(*frame, {cell_in(line)}, time);
    return true;
  }

  // The distance between a frame's first two decimal points is the width of its numbers.
  Vec3 position_in(std::string_view line, bool is_first) {
    if (is_first) {
      point_ = line.find('.', kLabelColumns);
      width_ = std::min(line.find('.', point_ + 1) - point_, line.size());
    }
    if (point_ >= kLabelColumns + width_ || line.size() <= point_ + 2 * width_ ||
        line[point_] != '.' || line[point_ + 2 * width_] != '.') {
      reader().fail(
          "expected an atom, with x, y and z in fixed columns from 21 on; is the count of atoms "
          "right?");
    }
    Vec3 position;
    for (std::size_t a = 0; a < 3; ++a) {
      const std::string_view word = trim(line.substr(kLabelColumns + a * width_, width_));
      position[a] = kNanometre * read_decimal(reader(), word, std::array{"x", "y", "z"}[a]);
    }
    check_position(reader(), position);
    return position;
  }

  // Residue numbers wrap round after five digits.
  void add_label(std::string_view line) {
    constexpr std::int32_t kWrap = 100'000;
    const std::int32_t before = found.labels.empty() ? 0 : found.labels.back().residue;
    AtomLabel& label = found.labels.emplace_back();
    label.residue = static_cast<std::int32_t>(parse_integer(columns(line, 1, 5)).value_or(0));
    if (before % kWrap == kWrap - 1 && label.residue == 0) label.residue = kWrap;
    if (label.residue >= before % kWrap && before < INT32_MAX - 2 * kWrap)
      label.residue += before / kWrap * kWrap;
    label.residue_name = ShortName(columns(line, 6, 10));
    label.name = ShortName(columns(line, 11, 15));
  }

  // The diagonal comes first, and the rest of a skewed cell follows by rows.
  std::optional<Cell> cell_in(std::string_view line) {
    constexpr std::array<std::size_t, 9> kPlaces{0, 4, 8, 1, 2, 3, 5, 6, 7};
    const std::size_t point = line.find('.');
    split_numbers(line, std::max<std::size_t>(line.find('.', point + 1) - point, 1), words);
    if (words.size() != 3 && words.size() != 9)
      reader().fail("expected the box, as three or nine numbers; is the count of atoms right?");
    Cell cell{};
    for (std::size_t i = 0; i < words.size(); ++i)
      cell.edges[kPlaces[i] / 3][kPlaces[i] % 3] = kNanometre * reader().real(words[i], "the box");
    if (std::min({cell.edges[0][0], cell.edges[1][1], cell.edges[2][2]}) < 0)
      reader().fail("the cell is impossible: an edge is negative");
    return checked_cell(reader().place().text(), cell);
  }

  std::size_t point_ = 0, width_ = 0;
};

}  // namespace

Coordinates open_gro(const Path& path, Observer& observer) {
  return TextTrajectory::open(std::make_unique<GroTrajectory>(path), observer);
}

}  // namespace darkfield
