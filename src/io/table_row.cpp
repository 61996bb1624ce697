#include "io/table_row.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace darkfield {
namespace {

// What stands outside quotes, up to any comment.
struct Survey {
  std::size_t length = 0;
  std::size_t semicolons = 0;
  std::size_t tabs = 0;
  std::size_t commas = 0;
  std::size_t commas_in_numbers = 0;  // between two digits
  std::size_t gaps = 0;               // runs of blanks after a digit
  bool in_cell = false;               // the line ends within a quoted cell

  char separator() const {
    if (semicolons >= 2) return ';';
    const bool decimal = commas == commas_in_numbers && gaps >= 2;
    if (commas > 0 && !decimal) return ',';
    return tabs >= 2 ? '\t' : ' ';
  }
};

// A quote that ends a word, as in the atom name H5", opens nothing.
bool quote_counts(std::string_view line, std::size_t at, bool quoted) {
  return quoted || at == 0 || !(is_letter(line[at - 1]) || is_digit(line[at - 1]));
}

Survey survey(std::string_view line) {
  Survey found;
  bool quoted = false;
  for (std::size_t& at = found.length; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '"' && quote_counts(line, at, quoted)) {
      quoted = !quoted;
      const char before = at == 0 ? ',' : line[at - 1];
      if (quoted && before != '"') found.in_cell = before == ',' || before == ';' || before == '\t';
    }
    if (quoted || c > ';' || is_digit(c)) continue;
    if (c == '#' && (at == 0 || is_blank(line[at - 1])) && starts_comment(line.substr(at))) break;
    const bool after_digit = at > 0 && is_digit(line[at - 1]);
    found.semicolons += c == ';';
    found.tabs += c == '\t';
    found.commas += c == ',';
    found.commas_in_numbers +=
        c == ',' && after_digit && at + 1 < line.size() && is_digit(line[at + 1]);
    found.gaps += is_blank(c) && after_digit;
  }
  found.in_cell = found.in_cell && quoted;
  return found;
}

}  // namespace

bool starts_comment(std::string_view text) {
  if (!text.starts_with('#')) return false;
  const std::string_view word = text.substr(0, text.find_first_of(" \t,;"));
  const bool failed_cell =
      word == upper(word) && (word == "#NV" || word.starts_with("#N/") ||
                              (word.size() > 3 && (word.back() == '!' || word.back() == '?')));
  return !failed_cell;
}

bool next_table_line(LineReader& reader, std::string& joined, std::string_view& line) {
  constexpr int kMostLines = 100;
  if (!reader.next(line)) return false;
  if (line.find('"') == std::string_view::npos || !survey(line).in_cell) return true;
  const Place start = reader.place();
  joined = line;
  for (int lines = 1; lines < kMostLines && joined.size() < limits::kLineBytes && reader.next(line);
       ++lines) {
    line = joined.append("\n").append(line);
    if (!survey(line).in_cell) return true;
  }
  start.fail("a quote opens a cell here, and none closes it");
}

void TableRow::split(std::string_view line) {
  line_ = line;
  const Survey found = survey(line);
  separator_ = found.separator();
  // Tabs that line numbers up, several at a time or among blanks, are only blanks.
  const auto is_text = [](char c) { return is_letter(c) && c != 'e' && c != 'E'; };
  text_ = line.substr(0, found.length);
  if (separator_ == '\t' && std::none_of(text_.begin(), text_.end(), is_text)) separator_ = ' ';

  cells_.clear();
  bool quoted = false;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= text_.size(); ++at) {
    if (at < text_.size()) {
      const char c = text_[at];
      if (c == '"' && quote_counts(line, at, quoted)) quoted = !quoted;
      if (quoted || (separated() ? c != separator_ : !is_blank(c))) continue;
    }
    std::string_view cell = trim(std::string_view(text_).substr(start, at - start));
    start = at + 1;
    if (cell.empty() && !separated()) continue;
    if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"') {
      cell = trim(cell.substr(1, cell.size() - 2));
    }
    if (cell.starts_with(kTypographicMinus)) {
      cell.remove_prefix(kTypographicMinus.size() - 1);
      text_[cell.data() - text_.data()] = '-';
    }
    if (const std::size_t comma = cell.find(',');
        comma != std::string_view::npos && cell.find_first_of(",.") == cell.find_last_of(",.")) {
      text_[cell.data() - text_.data() + comma] = '.';
    }
    cells_.push_back(cell);
  }
  while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
}

std::string csv_cell(std::string_view text) {
  const bool like_formula =
      text.find_first_of("\t\r\n") == 0 || trim(text).find_first_of("=+-@") == 0;
  const std::string safe = (like_formula ? "'" : "") + std::string(text);
  return text.find_first_of(",;\"#\t\r\n") == std::string_view::npos ? safe
                                                                     : in_double_quotes(safe);
}

}  // namespace darkfield
