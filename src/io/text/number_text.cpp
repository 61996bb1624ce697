#include "io/text/number_text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/geometry.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"

namespace darkfield {
namespace {

constexpr bool is_sign(char c) {
  return c == '-' || c == '+';
}

// Fortran drops the E to fit an exponent of three digits: "1.23456-100".
bool is_bare_exponent(std::string_view text) {
  return text.size() >= 4 && is_sign(text[0]) && text[1] != '0' &&
         std::all_of(text.begin() + 1, text.begin() + 4, is_digit) &&
         (text.size() == 4 || is_blank(text[4]) || is_sign(text[4]));
}

// The slow path, for any spelling that std::from_chars does not parse as a finite float.
float unusual_value(const LineReader& reader, std::string_view word) {
  std::string spelled(word);
  if (word.size() > 4 && is_digit(word[word.size() - 5]) &&
      is_bare_exponent(word.substr(word.size() - 4))) {
    spelled.insert(word.size() - 4, "e");
  }
  const double value = reader.real(spelled, "a value");
  if (std::abs(value) > std::numeric_limits<float>::max()) {
    reader.fail("the value {} is too large for single precision", quote(word));
  }
  return static_cast<float>(value);
}

// `text` starts with a number.
float take_value(const LineReader& reader, std::string_view& text) {
  float value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || !std::isfinite(value) || (stop != end && !is_blank(*stop))) {
    return unusual_value(reader, take_number(text));
  }
  text = {stop, end};
  return value;
}

bool starts_with_word(std::string_view line) {
  if (!is_letter(line[0])) return false;
  const std::string start = lower(line.substr(0, 3));
  return start != "nan" && start != "inf";
}

}  // namespace

void write_numbers(OutputFile& file, std::span<const float> values, std::size_t per_line,
                   std::size_t per_record) {
  constexpr std::size_t kPerPiece = 65536;
  constexpr std::size_t kWidest = 16;  // "-1.23456789e-38" and a separator
  file.write_pieces(ceil_div(values.size(), kPerPiece), [&](std::size_t piece, std::string& text) {
    const std::size_t first = piece * kPerPiece;
    const auto part = values.subspan(first, std::min(kPerPiece, values.size() - first));
    text.resize(part.size() * kWidest);
    char* at = text.data();
    std::size_t in_record = first % per_record;
    std::size_t in_line = in_record % per_line;
    for (const float value : part) {
      at = std::to_chars(at, at + kWidest, value).ptr;
      ++in_line;
      if (++in_record == per_record) in_record = 0;
      if (in_record == 0 || in_line == per_line) in_line = 0;
      *at++ = in_line == 0 ? '\n' : ' ';
    }
    text.resize(at - text.data());
  });
}

std::string_view take_number(std::string_view& text) {
  text = trim(text);
  std::size_t length = 0;
  bool has_point = false, has_exponent = false;
  for (; length < text.size() && !is_blank(text[length]); ++length) {
    const char c = text[length];
    if (is_sign(c) && length > 0 && !is_letter(text[length - 1])) {
      if (!has_point || has_exponent || !is_bare_exponent(text.substr(length))) break;
      has_exponent = true;
    }
    has_point |= c == '.';
    has_exponent |= is_letter(c);
  }
  const std::string_view word = text.substr(0, length);
  text.remove_prefix(length);
  return word;
}

std::string_view read_numbers(LineReader& reader, std::span<float> values) {
  constexpr std::size_t kMostNumberBytes = 32;
  std::size_t count = 0;
  std::string_view after;
  for (std::string_view line; after.empty() && reader.next(line);) {
    line = trim(line);
    if (line.empty() || line[0] == '#') continue;
    if (starts_with_word(line)) {
      after = line;
      continue;
    }
    const std::size_t before = count;
    for (; !line.empty(); line = trim(line)) {
      const float value = take_value(reader, line);
      if (count == values.size()) {
        reader.fail("too many values: the header gives {}", readable_count(values.size()));
      }
      values[count++] = value;
    }
    reader.expect((count - before) * kMostNumberBytes);
  }
  if (count < values.size()) {
    reader.fail("too few values: found {} after {} of {}",
                after.empty() ? "the end of the file" : quote(after), readable_count(count),
                readable_count(values.size()));
  }
  return after;
}

}  // namespace darkfield
