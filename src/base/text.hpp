// Small string helpers. None depends on the locale.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace darkfield {

constexpr bool is_blank(char c) {
  return c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == '\f' || c == '\v';
}

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

constexpr bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

constexpr bool has_point(std::string_view word) {
  return std::find(word.begin(), word.end(), '.') != word.end();
}

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower(std::string_view text);
std::string upper(std::string_view text);

// Replaces the contents of `words` with the blank-separated words of `text`.
void split_words(std::string_view text, std::vector<std::string_view>& words);

// The trimmed pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

// Whether `word` is one of the blank-separated words of `list`.
bool is_among(std::string_view word, std::string_view list);

// The trimmed line up to a comment, which one of `marks` starts, at the start or after a blank.
std::string_view without_comment(std::string_view line, std::string_view marks);

std::string join(std::span<const std::string> items, std::string_view separator);

// The whole of `text` as a finite number, or nothing. Takes a leading + and Fortran's D exponent.
std::optional<double> parse_real(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view text);

// "; write decimals with a point" if only a comma keeps `text` from being a number, or else "".
std::string_view decimal_comma_advice(std::string_view text);

// As in a CSV cell: a quote within is doubled.
std::string in_double_quotes(std::string_view text);

// `text` with a ? for each control character but those in `kept`, so that it stays on one line
// and cannot send escape sequences to a terminal.
std::string printable(std::string_view text, std::string_view kept = {});
// The same in quotes, and shortened, for a message.
std::string quote(std::string_view text);

// Whether `word` looks like a typo of `known`: a letter or two differ, or it is cut short.
bool is_near_miss(std::string_view word, std::string_view known);
// "; did you mean 'x'?" for the nearest of `names`, or "" if none is near.
std::string suggestion(std::string_view wrong, std::span<const std::string> names);

}  // namespace darkfield
