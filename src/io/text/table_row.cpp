#include "io/text/table_row.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/text/number_text.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool has_char(std::string_view text, char c) {
  return text.find(c) != kNowhere;
}

// The position that closes the quote opened at `at`. A doubled quote does not close it.
std::size_t closing_quote(std::string_view line, std::size_t at) {
  while ((at = line.find('"', at + 1)) != kNowhere && line.substr(at).starts_with("\"\"")) ++at;
  return at;
}

// Calls `visit` with the index of each possible separator or comment mark outside quoted cells,
// until it returns false. Returns the index of an unclosed quote, if any. A quote that ends a word,
// as in the atom name H5", opens nothing.
template <class Visit>
std::size_t outside_quotes(std::string_view line, const Visit& visit) {
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '"' && (at == 0 || has_char(",; \t", line[at - 1]))) {
      const std::size_t end = closing_quote(line, at);
      if (end == kNowhere) return at;
      at = end;
    } else if (line[at] <= ';' && !is_digit(line[at]) && !visit(at)) {
      break;
    }
  }
  return kNowhere;
}

// A comma between digits may be decimal, so it counts only where nothing else separates.
char separator_of(std::string_view line) {
  if (!has_char(line, ',') && !has_char(line, ';') && !has_char(line, '\t')) return ' ';
  std::size_t semicolons = 0, tabs = 0, commas = 0, decimal_commas = 0, gaps = 0;
  line = trim(line);
  outside_quotes(line, [&](std::size_t at) {
    const bool after_digit = at > 0 && is_digit(line[at - 1]);
    const bool in_number = after_digit && at + 1 < line.size() && is_digit(line[at + 1]);
    semicolons += line[at] == ';';
    tabs += line[at] == '\t';
    (in_number ? decimal_commas : commas) += line[at] == ',';
    gaps += line[at] == ' ' && after_digit;
    return true;
  });
  if (semicolons > commas) return ';';
  if (tabs > commas && tabs > gaps) return '\t';
  return commas > 0 || (decimal_commas > 0 && gaps < 2) ? ',' : ' ';
}

// Takes the first cell off `rest`, with its quotes, and leaves the separator.
std::string_view take_cell(std::string_view& rest, char separator) {
  while (!rest.empty() && is_blank(rest[0]) && (separator != '\t' || rest[0] != '\t'))
    rest.remove_prefix(1);
  std::size_t end = rest.starts_with('"') ? std::min(closing_quote(rest, 0), rest.size()) : 0;
  if (separator != ' ') {
    while (end < rest.size() && rest[end] != separator) ++end;
  } else {
    bool may_touch = false;
    for (; end < rest.size() && (rest[end] > ' ' || !is_blank(rest[end])); ++end) {
      if (rest[end] < '.' && end > 0 && rest[end - 1] <= '9') may_touch = true;
    }
    if (std::string_view after = rest; may_touch && !is_letter(rest[0]) && rest[0] != '"') {
      const std::string_view number = take_number(after);
      if (has_point(number)) end = number.size();
    }
  }
  const std::string_view cell = rest.substr(0, end);
  rest.remove_prefix(end);
  return trim(cell);
}

}  // namespace

bool starts_comment(std::string_view text) {
  if (!text.starts_with('#')) return text.starts_with('!');
  const std::string_view word = text.substr(0, text.find_first_of(" \t,;"));
  const bool failed_cell =
      word == upper(word) && (word == "#NV" || word.starts_with("#N/") ||
                              (word.size() > 3 && (word.back() == '!' || word.back() == '?')));
  return !failed_cell;
}

std::string_view before_comment(std::string_view line) {
  if (!has_char(line, '#') && !has_char(line, '!')) return line;
  std::size_t end = line.size();
  outside_quotes(line, [&](std::size_t at) {
    if ((at == 0 || is_blank(line[at - 1])) && starts_comment(line.substr(at))) end = at;
    return end != at;
  });
  return line.substr(0, end);
}

bool next_table_line(LineReader& reader, std::string& joined, std::string_view& line) {
  constexpr int kMostLines = 100;
  const auto ends_in_cell = [&] {
    const std::size_t at = outside_quotes(before_comment(line), [](std::size_t) { return true; });
    return at == 0 || (at != kNowhere && line[at - 1] != ' ');
  };
  if (!reader.next(line)) return false;
  if (!has_char(line, '"') || !ends_in_cell()) return true;
  const Place start = reader.place();
  joined = line;
  for (int lines = 1; lines < kMostLines && joined.size() < limits::kLineBytes && reader.next(line);
       ++lines) {
    line = joined.append("\n").append(line);
    if (!ends_in_cell()) return true;
  }
  start.fail("a quote opens a cell here, and none closes it");
}

Cells TableRow::split(std::string_view line, char header_separator) {
  const bool as_header =
      header_separator != ' ' && header_separator != 0 && has_char(trim(line), header_separator);
  separator_ = as_header ? header_separator : separator_of(line);
  // Consecutive tabs may be mere alignment, unless the header is tab-separated too.
  const bool keeps_empty = separator_ != ' ' && (separator_ != '\t' || as_header);
  written_.clear();
  for (std::string_view rest = line; !rest.empty();) {
    std::string_view cell = take_cell(rest, separator_);
    if (separator_ != ' ' && !rest.empty()) rest.remove_prefix(1);
    if (cell.empty() && !keeps_empty) continue;
    if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"')
      cell = trim(cell.substr(1, cell.size() - 2));
    written_.push_back(cell);
  }
  while (!written_.empty() && written_.back().empty()) written_.pop_back();
  respelt_.clear();
  if (has_char(line, separator_ == ',' ? '"' : ',') || has_char(line, kTypographicMinus[0]))
    respell(line);
  return cells();
}

void TableRow::respell(std::string_view line) {
  respelt_ = line;
  cells_.clear();
  for (const std::string_view cell : written_) {
    char* const text = respelt_.data() + (cell.data() - line.data());
    const std::size_t start =
        cell.starts_with(kTypographicMinus) ? kTypographicMinus.size() - 1 : 0;
    if (start > 0) text[start] = '-';
    const std::size_t comma = cell.find(',');
    if (comma != kNowhere && comma == cell.rfind(',') && !has_point(cell)) text[comma] = '.';
    cells_.emplace_back(text + start, cell.size() - start);
  }
}

bool may_group_thousands(std::string_view number) {
  number = {std::ranges::find_if(number, is_digit), number.end()};
  if (number.size() < 5 || number.size() > 7 || number[0] == '0') return false;
  const char mark = number[number.size() - 4];
  return (mark == '.' || mark == ',') &&
         std::ranges::count_if(number, is_digit) + 1 == std::ssize(number);
}

std::optional<std::string> DecimalMarks::note(std::string_view number) {
  const auto at = std::ranges::find_if(number, [](char c) { return c == '.' || c == ','; });
  if (at == number.end()) return std::nullopt;
  const std::size_t mark = *at == ',' ? 1 : 0;
  if (!grouped_[mark].empty()) return std::nullopt;  // this number adds nothing
  if (first_[mark].empty()) first_[mark] = number;
  if (may_group_thousands(number)) grouped_[mark] = number;
  for (const std::size_t doubted : {mark, 1 - mark}) {
    if (grouped_[doubted].empty() || first_[1 - doubted].empty()) continue;
    return fmt::format(
        "the table has both {} and {}, so one mark may group thousands; write every number with a "
        "decimal point and no grouping",
        quote(grouped_[doubted]), quote(first_[1 - doubted]));
  }
  return std::nullopt;
}

std::string csv_cell(std::string_view text) {
  const bool like_formula =
      text.find_first_of("\t\r\n") == 0 || trim(text).find_first_of("=+-@") == 0;
  const std::string safe = (like_formula ? "'" : "") + std::string(text);
  return text.find_first_of(",;\"#\t\r\n") == std::string_view::npos ? safe
                                                                     : in_double_quotes(safe);
}

std::string csv_line(std::string start, std::span<const std::string> names) {
  for (const std::string& name : names) start += ',' + csv_cell(name);
  return start + '\n';
}

std::string csv_line(std::string start, std::span<const double> numbers) {
  for (const double number : numbers) fmt::format_to(std::back_inserter(start), ",{:.9g}", number);
  return start + '\n';
}

}  // namespace darkfield
