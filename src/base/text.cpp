#include "base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <numeric>

namespace darkfield {
namespace {

template <class T>
std::optional<T> parse_whole(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

// The restricted Damerau-Levenshtein distance, in which a swap of neighbours is one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
    older.swap(previous);
    previous.swap(row);
  }
  return previous[b.size()];
}

std::string change_case(std::string_view text, char from, char to) {
  std::string result(text);
  for (char& c : result) {
    if (c >= from && c < from + 26) c = static_cast<char>(c - from + to);
  }
  return result;
}

}  // namespace

std::string lower(std::string_view text) {
  return change_case(text, 'A', 'a');
}

std::string upper(std::string_view text) {
  return change_case(text, 'a', 'A');
}

void split_words(std::string_view text, std::vector<std::string_view>& words) {
  words.clear();
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_blank(text[at])) continue;
    const std::size_t start = at;
    while (at < text.size() && !is_blank(text[at])) ++at;
    words.emplace_back(text.data() + start, at - start);
  }
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t at = text.find(separator);
    pieces.push_back(trim(text.substr(0, at)));
    if (at == std::string_view::npos) return pieces;
    text.remove_prefix(at + 1);
  }
}

bool is_among(std::string_view word, std::string_view list) {
  for (std::size_t end = 0; end != std::string_view::npos; list.remove_prefix(end + 1)) {
    end = list.find(' ');
    if (list.substr(0, end) == word) return true;
  }
  return false;
}

std::string_view without_comment(std::string_view line, std::string_view marks) {
  std::size_t at = line.find_first_of(marks);
  while (at != std::string_view::npos && at > 0 && !is_blank(line[at - 1]))
    at = line.find_first_of(marks, at + 1);
  return trim(line.substr(0, at));
}

std::string join(std::span<const std::string> items, std::string_view separator) {
  return fmt::to_string(fmt::join(items, separator));
}

std::optional<double> parse_real(std::string_view text) {
  std::optional<double> value = parse_whole<double>(text);
  if (!value) {
    const std::size_t exponent = text.find_first_of("Dd");
    if (exponent == std::string_view::npos) return std::nullopt;
    std::string spelled(text);
    spelled[exponent] = 'e';
    value = parse_whole<double>(spelled);
  }
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  return parse_whole<std::int64_t>(text);
}

std::string_view decimal_comma_advice(std::string_view text) {
  std::string pointed(text);
  std::ranges::replace(pointed, ',', '.');
  return pointed != text && parse_real(pointed) ? "; write decimals with a point" : "";
}

std::string in_double_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) result.append(c == '"' ? 2 : 1, c);
  return result + '"';
}

std::string printable(std::string_view text, std::string_view kept) {
  std::string result;
  result.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto c = static_cast<unsigned char>(text[at]);
    // U+0080 to U+009F are control characters too, and terminals obey them, also as bare bytes.
    const bool is_c1 = c == 0xC2 && at + 1 < text.size() && (text[at + 1] & 0xE0) == 0x80;
    const bool is_control = (c < ' ' || c == 0x7f) && kept.find(text[at]) == std::string_view::npos;
    const bool is_bare_c1 = (c & 0xE0) == 0x80 && (at == 0 || (text[at - 1] & 0x80) == 0);
    result += is_c1 || is_bare_c1 || is_control ? '?' : text[at];
    at += is_c1 ? 1 : 0;
  }
  return result;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 60, kLongestLetter = 4;
  std::size_t end = std::min(text.size(), kLongest);
  // Cut between UTF-8 code points, not inside one.
  while (end < text.size() && end > kLongest - kLongestLetter && (text[end] & 0xC0) == 0x80) --end;
  return "'" + printable(text.substr(0, end)) + (end < text.size() ? "...'" : "'");
}

bool is_near_miss(std::string_view word, std::string_view known) {
  constexpr std::size_t kLong = 7, kShortestStart = 3;
  const std::size_t typos = known.size() >= kLong ? 2 : 1;
  return (word.size() >= kShortestStart && known.starts_with(word)) ||
         (word.size() <= known.size() + typos && edit_distance(word, known) <= typos);
}

std::string suggestion(std::string_view wrong, std::span<const std::string> names) {
  const std::string typed = lower(wrong.substr(0, 100));
  const std::string* nearest = nullptr;
  std::size_t least = std::max<std::size_t>(typed.size() / 2, 1) + 1;
  for (const std::string& name : names) {
    const std::string known = lower(name);
    const bool abbreviated = typed.size() >= 3 && known.starts_with(typed);
    const std::size_t distance = abbreviated ? 1 : edit_distance(typed, known);
    if (distance < least) {
      least = distance;
      nearest = &name;
    }
  }
  return nearest == nullptr ? "" : "; did you mean '" + *nearest + "'?";
}

}  // namespace darkfield
