// XYZ files with a cell or with several frames. Others are read as tables.
#include <algorithm>
#include <utility>

#include "base/elements.hpp"
#include "base/text.hpp"
#include "io/text/atom_record.hpp"
#include "io/text/table.hpp"
#include "io/trajectories/text_trajectory.hpp"

namespace darkfield {
namespace {

// The value of `key` in an extended XYZ title, in lower case, with blanks for its quotes, brackets
// and commas.
std::optional<std::string> xyz_value(std::string_view title, std::string_view key) {
  constexpr std::string_view kOpening = "\"'[{", kClosing = "\"']}";
  const std::string text = lower(title);
  bool in_quotes = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') in_quotes = !in_quotes;
    std::string_view rest = std::string_view(text).substr(at);
    if (in_quotes || !rest.starts_with(key) || (at > 0 && !is_blank(text[at - 1]))) continue;
    rest = trim(rest.substr(key.size()));
    if (!rest.starts_with('=')) continue;
    rest = trim(rest.substr(1));
    const std::size_t mark = rest.empty() ? kOpening.npos : kOpening.find(rest[0]);
    std::size_t end =
        mark == kOpening.npos ? rest.find_first_of(" \t") : rest.find(kClosing[mark], 1);
    if (rest.starts_with("[[")) end = rest.find("]]");
    std::string value(rest.substr(0, end));
    std::ranges::replace_if(
        value, [&](char c) { return c == ',' || c == ']' || kOpening.find(c) != kOpening.npos; },
        ' ');
    return value;
  }
  return std::nullopt;
}

// Such a line is the title even after a blank one.
bool is_extended_title(std::string_view line) {
  return line.find('=') != std::string_view::npos;
}

// Without Properties=, a row is a name, x, y and z. One more number is the charge.
Headings xyz_columns(const LineReader& reader, std::string_view title, Cells row) {
  Headings columns = extended_xyz_columns(reader, title);
  if (!columns.empty()) return columns;
  if (row.size() > 3 && !(has_point(row[0]) && parse_real(row[0])))
    columns.push_back(Heading::element);
  columns.insert(columns.end(), {Heading::x, Heading::y, Heading::z});
  if (row.size() == columns.size() + 1 && parse_real(row.back()))
    columns.push_back(Heading::charge);
  columns.resize(std::max(columns.size(), row.size()), Heading::other);
  return columns;
}

class XyzTrajectory final : public TextTrajectory {
 public:
  explicit XyzTrajectory(const Path& path) : TextTrajectory(path) {}

 private:
  bool take_frame(Frame* frame) override {
    std::string_view line;
    if (!next_filled_line(line)) return false;
    const auto count = parse_integer(trim(line));
    if (!count) {
      reader().fail("expected the count of atoms of frame {}, not {}{}", frame_index(),
                    quote(trim(line)),
                    frame_index() > 0 ? "; is the last frame's count right?" : "");
    }
    const std::size_t atoms = take_count(*count);
    if (!next_line(line)) line = needed_line();
    if (trim(line).empty()) {
      line = needed_line();
      if (!is_extended_title(line)) put_back(std::exchange(line, ""));
    }
    if (frame == nullptr) {
      for (std::size_t i = 0; i < atoms; ++i) needed_line();
      return true;
    }
    const std::string title(line);
    start_frame(*frame, cell_in(title), std::nullopt);
    if (is_opening()) require_angstroms(units_in(title), reader().place());
    frame->positions.clear();
    for (std::size_t i = 0; i < atoms; ++i) {
      split_words(needed_line(), words);
      if (i == 0) place_columns(title);
      if (words.size() != width_)
        reader().fail("expected an atom's {} columns, not {}", width_, words.size());
      frame->positions.push_back(read_position(reader(), words[x_], words[x_ + 1], words[x_ + 2]));
      if (charge_ < width_) frame->charges.push_back(read_charge(reader(), words[charge_]));
      if (name_ >= width_) continue;
      if (is_opening()) add_label(words[name_]);
      if (i < names_.size() && names_[i] != ShortName(words[name_])) frame->has_other_types = true;
    }
    return true;
  }

  void place_columns(std::string_view title) {
    const Headings columns = xyz_columns(reader(), title, words);
    const auto place_of = [&](Heading column) -> std::size_t {
      return std::ranges::find(columns, column) - columns.begin();
    };
    width_ = columns.size();
    x_ = place_of(Heading::x);
    name_ = place_of(Heading::element);
    charge_ = place_of(Heading::charge);
    if (x_ + 2 >= width_) reader().fail("Properties= has no pos:R:3");
    if (std::ranges::count(columns, Heading::charge) > 1)
      reader().fail("Properties= names the charge twice; rename one of those columns");
    if (is_opening()) has_charges_ = charge_ < width_;
    if (has_charges_ != (charge_ < width_))
      reader().fail("frame {} has {} charges, unlike frame 0", frame_index(),
                    has_charges_ ? "no" : "its own");
  }

  // In capitals, CA may be calcium or a protein's carbon, and is left to be guessed.
  void add_label(std::string_view name) {
    AtomLabel& label = found.labels.emplace_back();
    label.name = names_.emplace_back(name);
    label.residue_name = ShortName("UNK");
    label.residue = static_cast<std::int32_t>(found.labels.size());
    if (name.size() == 1 || name[1] >= 'a') label.atomic_number = element_from_symbol(name);
  }

  // The `count` numbers of a key, or zeros if the title lacks it.
  Matrix3 numbers_of(std::string_view title, std::string_view key, std::size_t count) {
    Matrix3 rows{};
    const auto value = xyz_value(title, lower(key));
    if (!value) return rows;
    split_words(*value, words);
    if (words.size() != count)
      reader().fail("{}= must have {} numbers in quotes, not {}", key, count, words.size());
    for (std::size_t i = 0; i < count; ++i) rows[i / 3][i % 3] = reader().real(words[i], key);
    return rows;
  }

  StatedCell cell_in(std::string_view title) {
    const Cell cell{numbers_of(title, "Lattice", 9)};
    if (cell.edges == Matrix3{}) return {};
    const Vec3 corner = numbers_of(title, "Origin", 3)[0];
    const std::string flags = xyz_value(title, "pbc").value_or("t");
    split_words(flags, words);
    if (words.size() == 1) words.assign(3, std::string_view(words[0]));
    std::array<bool, 3> repeats{};
    for (std::size_t a = 0; a < 3; ++a) {
      if (words.size() != 3 || !is_among(words[a], "t true 1 f false 0"))
        reader().fail("pbc= must have three of T and F, as in pbc=\"T T F\"");
      repeats[a] = is_among(words[a], "t true 1");
    }
    return declared_cell(reader().place().text(), cell, corner, repeats);
  }

  std::size_t width_ = 0, x_ = 0, name_ = 0, charge_ = 0;
  bool has_charges_ = false;
  std::vector<ShortName> names_;  // in the first frame
};

}  // namespace

XyzContents peek_xyz(const Path& path) {
  LineReader reader(path);
  std::string_view line;
  const auto next_filled = [&] {
    while (reader.next(line)) {
      if (!trim(line).empty()) return true;
    }
    return false;
  };
  const auto count = next_filled() ? parse_integer(trim(line)).value_or(0) : 0;
  if (count < 1 || !reader.next(line)) return {};
  std::string title(line);
  if (!next_filled()) return {};
  if (trim(title).empty() && is_extended_title(line)) {
    title = line;
    if (!next_filled()) return {};
  }
  std::vector<std::string_view> row;
  split_words(line, row);
  XyzContents contents{
      .has_cell = xyz_value(title, "lattice").has_value(),
      .has_charges = std::ranges::count(xyz_columns(reader, title, row), Heading::charge) > 0};
  for (std::int64_t i = 0; i < count; ++i) {
    if (!next_filled()) return contents;
  }
  contents.has_frames = parse_integer(trim(line)).has_value();
  return contents;
}

Coordinates open_xyz(const Path& path, Observer& observer) {
  return TextTrajectory::open(std::make_unique<XyzTrajectory>(path), observer);
}

}  // namespace darkfield
