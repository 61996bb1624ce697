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

// Expands tabs to every eighth column. The coordinates' decimal points confirm the alignment.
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

// Whether the line is the record `name`, such as "END" but not "ENDROOT".
bool is_record(std::string_view line, std::string_view name) {
  return line.starts_with(name) && (line.size() == name.size() || !is_letter(line[name.size()]));
}

bool starts_with_any(std::string_view line, std::span<const std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return line.starts_with(name); });
}

// Whether an atom's record starts within the line, as `cat` leaves it after a file with no final
// newline. In a comment, one that follows a blank or the mark was put there on purpose.
bool has_joined_atom(std::string_view line, std::size_t comment_mark) {
  for (const std::string_view name : {"ATOM", "HETATM"}) {
    for (std::size_t at = comment_mark; (at = line.find(name, at + 1)) != std::string_view::npos;) {
      if (comment_mark > 0 && is_blank(line[at - 1])) continue;
      if (is_atom_line(line.substr(at)) && may_hold_atom(line.substr(at))) return true;
    }
  }
  return false;
}

void refuse_joined_atom(const LineReader& reader, std::string_view line, std::size_t comment_mark) {
  if (has_joined_atom(line, comment_mark))
    reader.fail("an atom's record starts in the middle of this line; put a line break before it");
}

void refuse_lost_atom(const LineReader& reader, std::string_view line) {
  static constexpr std::string_view kComments[]{"REMARK", "USER", "#"};
  static constexpr std::string_view kWithNumbers[]{
      "ANISOU", "CONECT", "CRYST1", "SIGATM", "SIGUIJ", "SCALE",  "ORIGX",  "MTRIX",
      "TVECT",  "MASTER", "HELIX",  "SHEET",  "TURN",   "SITE",   "LINK",   "SSBOND",
      "CISPEP", "HYDBND", "SLTBRG", "DBREF",  "SEQ",    "MODRES", "HETNAM", "HETSYN",
      "FORMUL", "HEADER", "TITLE",  "COMPND", "SOURCE", "KEYWDS", "EXPDTA", "AUTHOR",
      "REVDAT", "SPRSDE", "OBSLTE", "SPLIT",  "CAVEAT", "MDLTYP", "JRNL",   "FTNOTE"};
  if (!may_hold_atom(line)) return;
  const std::string start = upper(line.substr(0, 6));
  for (const std::string_view mark : kComments) {
    if (start.starts_with(mark)) return refuse_joined_atom(reader, line, mark.size());
  }
  refuse_joined_atom(reader, line, 0);
  if (starts_with_any(start, kWithNumbers)) return;
  reader.fail(
      "{} may be an atom; start the line with ATOM or HETATM, in capitals, or else with REMARK",
      quote(line));
}

// Whether the record is one that only an entry of the Protein Data Bank has.
bool marks_an_entry(std::string_view line) {
  const std::string_view code = line.starts_with("HEADER") ? columns(line, 63, 66) : "";
  return line.starts_with("EXPDTA") || line.starts_with("REMARK 290") ||
         (code.size() == 4 && is_digit(code[0]) && std::ranges::any_of(code, is_letter));
}

// Regrowing the arrays would take as long as parsing. Unused capacity is never paged in.
void reserve_for(const Path& path, Atoms& atoms) {
  constexpr std::size_t kShortLine = 60;
  constexpr std::size_t kMostReserved = 4'000'000;
  std::error_code error;
  const std::size_t bytes = std::filesystem::file_size(path, error);
  const std::size_t count = error ? 0 : std::min(bytes / kShortLine, kMostReserved);
  atoms.positions.reserve(count);
  atoms.charges.reserve(count);
  atoms.radii.reserve(count);
  atoms.labels.reserve(count);
}

}  // namespace

bool is_atom_line(std::string_view line) {
  line = trim(line);
  return line.starts_with("HETATM") || is_record(line, "ATOM");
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

Vec3 read_pdb_position(const LineReader& reader, std::string_view line) {
  return read_position(reader, columns(line, 31, 38), columns(line, 39, 46), columns(line, 47, 54));
}

AtomLabel read_pdb_label(std::string_view line) {
  AtomLabel label;
  label.hetero = line.substr(0, 6).find("ATM") != std::string_view::npos;
  label.name = ShortName(columns(line, 13, 16));
  label.residue_name = ShortName(columns(line, 18, 21));
  label.chain = ShortName(columns(line, 22, 22));
  read_residue_columns(line, label);
  return label;
}

bool may_hold_atom(std::string_view text) {
  int numbers = 0, decimals = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!is_digit(text[i]) || (i > 0 && is_digit(text[i - 1]))) continue;
    ++(i > 1 && text[i - 1] == '.' && is_digit(text[i - 2]) ? decimals : numbers);
  }
  return numbers >= 7 || (decimals >= 3 && numbers >= 4);
}

bool AtomLines::next(std::string_view& line) {
  constexpr std::size_t kTwoAtoms = 100;  // characters, in fixed columns
  after_end_ = false;
  while (reader_.next(line)) {
    if (!line.starts_with("ATOM ") && !take_records(line)) continue;
    if (line.size() > kTwoAtoms) refuse_joined_atom(reader_, trim(line), 0);
    return true;
  }
  return false;
}

// Handles a record that may not be an atom. Returns whether the rest of `line` is an atom record.
bool AtomLines::take_records(std::string_view& line) {
  static constexpr std::string_view kInLigand[]{"ENDROOT", "ENDBRANCH", "END_RES"};
  if (is_atom_line(line)) return true;
  std::string_view rest = trim(line);
  if (rest.empty()) return false;
  if (!reader_.line_was_terminated() &&
      (std::string_view("ATOM").starts_with(rest) || std::string_view("HETATM").starts_with(rest)))
    return true;
  const std::string start = upper(rest.substr(0, 9));
  const bool ends = start.starts_with("END") && !starts_with_any(start, kInLigand);
  if (ends || start.starts_with("TER")) {
    after_end_ = after_end_ || ends;
    in_model_ = in_model_ && !ends;
    line = line.substr(rest.data() - line.data() + (start.starts_with("ENDMDL") ? 6 : 3));
    if (is_atom_line(line)) return true;
    rest = trim(line);
  }
  if (is_record(upper(rest.substr(0, 6)), "MODEL")) after_end_ = in_model_ = true;
  if (rest.starts_with("TORSDOF") && !in_model_) after_end_ = true;
  if (rest.starts_with("CRYST1")) {
    cell_line_ = rest;
    cell_place_ = reader_.place();
  }
  if (rest.starts_with("TITLE")) time_ = time_in_title(rest);
  is_experimental_ = is_experimental_ || marks_an_entry(rest);
  refuse_lost_atom(reader_, rest);
  return false;
}

// Six numbers, which touch where one fills its columns; then the space group and Z.
StatedCell AtomLines::cell() const {
  constexpr std::array<std::size_t, 7> kEnds{6, 15, 24, 33, 40, 47, 54};
  if (cell_line_.empty()) return {};
  const std::string_view line = cell_line_;
  std::vector<std::string_view> words;
  split_words(line.substr(kEnds[0]), words);
  const auto is_number = [](std::string_view word) { return parse_real(word).has_value(); };
  const bool is_spaced =
      words.size() >= 6 && std::all_of(words.begin(), words.begin() + 6, is_number);
  std::array<Vec3, 2> numbers{};
  for (std::size_t i = 0; i < 6; ++i) {
    const std::string_view word = is_spaced ? words[i] : columns(line, kEnds[i] + 1, kEnds[i + 1]);
    if (!word.empty() && !is_number(word))
      cell_place_.fail("CRYST1 has {} where a length or angle belongs", quote(word));
    numbers[i / 3][i % 3] = parse_real(word).value_or(0);
  }
  const std::size_t end = is_spaced ? words[5].data() + words[5].size() - line.data() : kEnds[6];
  const bool has_copies = parse_integer(columns(line, end + 13, end + 16)).value_or(1) > 1;
  return {checked_cell(cell_place_.text(), numbers[0], numbers[1]),
          kind_of_space_group(columns(line, end + 1, end + 12), is_experimental_ || has_copies)};
}

std::vector<FilePart> read_parts(LineReader& reader, Observer& observer,
                                 const std::function<void(std::string_view, FilePart&)>& add_atom) {
  std::vector<FilePart> parts;
  AtomLines lines(reader);
  std::size_t count = 0;
  for (std::string_view line; lines.next(line);) {
    if (parts.empty() || lines.after_end()) {
      observer.check_cancelled();
      FilePart& part = parts.emplace_back();
      part.line = reader.place().line;
      part.declared = lines.in_model();
      part.stated = lines.cell();
      if (parts.size() == 1) reserve_for(reader.name(), part);
    }
    check_atom_count(reader, ++count);
    add_atom(line, parts.back());
  }
  if (parts.empty()) fail("{}: no ATOM or HETATM lines, so no atoms", reader.name());
  return parts;
}

}  // namespace darkfield
