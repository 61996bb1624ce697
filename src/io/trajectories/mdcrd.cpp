// Amber's text trajectories, which state neither their count of atoms nor whether they have a box.
#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/text/atom_record.hpp"
#include "io/trajectories/text_trajectory.hpp"

namespace darkfield {
namespace {

class MdcrdTrajectory final : public TextTrajectory {
 public:
  MdcrdTrajectory(const Path& path, const TopologyHints& expected)
      : TextTrajectory(path), expected_(expected) {}

 private:
  static constexpr std::size_t kWidth = 8, kPerLine = 10;

  bool take_frame(Frame* frame) override {
    std::string_view line;
    if (frame_index() == 0 && !next_line(line)) return false;  // the title
    if (!next_filled_line(line)) return false;
    if (line.starts_with("REMD") || line.starts_with("HREMD") || line.starts_with("RXSGLD"))
      line = needed_line();
    const std::size_t numbers = 3 * take_count(static_cast<std::int64_t>(expected_.atoms));
    if (frame != nullptr) frame->positions.resize(expected_.atoms);
    for (std::size_t done = 0; done < numbers; done += kPerLine) {
      if (done > 0) line = needed_line();
      if (frame == nullptr && done + kPerLine < numbers) continue;
      split_line(line, std::min(kPerLine, numbers - done));
      for (std::size_t i = done; frame != nullptr && i < done + words.size(); ++i) {
        frame->positions[i / 3][i % 3] = read_decimal(reader(), words[i - done], "a coordinate");
        if (i % 3 == 2) check_position(reader(), frame->positions[i / 3]);
      }
    }
    if (is_opening()) box_numbers_ = count_box_numbers(numbers);
    const std::optional<Cell> cell = box_numbers_ > 0 ? take_box() : std::nullopt;
    if (frame != nullptr) start_frame(*frame, {cell}, std::nullopt);
    return true;
  }

  void split_line(std::string_view line, std::size_t count) {
    split_numbers(line, kWidth, words);
    if (words.size() != count) {
      reader().fail("the line has {}, but in frames of the topology's {} it would have {}",
                    counted(words.size(), "number"), counted(expected_.atoms, "atom"), count);
    }
    if (!reader().line_was_terminated() && words.back().size() - words.back().find('.') < 4)
      reader().fail("the file is cut off in the middle of a number");
  }

  // With one or two atoms, a box looks like a frame, and the topology decides.
  std::size_t count_box_numbers(std::size_t numbers) {
    std::string_view line;
    if (!next_filled_line(line)) return 0;
    split_numbers(line, kWidth, words);
    const bool is_box = (words.size() == 3 || words.size() == 6) && parse_real(words[0]) &&
                        (words.size() != numbers || expected_.has_cell);
    put_back(line);
    return is_box ? words.size() : 0;
  }

  std::optional<Cell> take_box() {
    split_line(needed_line(), box_numbers_);
    std::array<Vec3, 2> box{};
    if (box_numbers_ == 3) box[1] = expected_.needed_angles(reader().place().text());
    for (std::size_t i = 0; i < box_numbers_; ++i)
      box[i / 3][i % 3] = reader().real(words[i], "the box");
    return checked_cell(reader().place().text(), box[0], box[1]);
  }

  TopologyHints expected_;
  std::size_t box_numbers_ = 0;
};

}  // namespace

Coordinates open_mdcrd(const Path& path, Observer& observer, const TopologyHints& expected) {
  if (expected.atoms == 0)
    fail("{}: an Amber text trajectory can be read only with its topology", path.string());
  return TextTrajectory::open(std::make_unique<MdcrdTrajectory>(path, expected), observer);
}

}  // namespace darkfield
