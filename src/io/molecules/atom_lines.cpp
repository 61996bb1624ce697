#include "io/molecules/atom_lines.hpp"

#include "base/text.hpp"
#include "io/molecules/pdb_record.hpp"
#include "io/text/atom_record.hpp"

namespace darkfield {
namespace {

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

// Growing the arrays step by step would take as long as parsing. Room not used is never touched.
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

// Returns whether what is left of `line` is an atom's.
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
  if (rest.starts_with("CRYST1")) cell_line_ = rest;
  refuse_lost_atom(reader_, rest);
  return false;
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
      if (parts.size() == 1) reserve_for(reader.name(), part);
    }
    check_atom_count(reader, ++count);
    add_atom(line, parts.back());
  }
  if (parts.empty()) fail("{}: no ATOM or HETATM lines, so no atoms", reader.name());
  return parts;
}

}  // namespace darkfield
