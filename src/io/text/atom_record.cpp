#include "io/text/atom_record.hpp"

#include <charconv>
#include <cmath>

#include "base/limits.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"

namespace darkfield {

void check_position(const LineReader& reader, const Vec3& position) {
  for (const double value : position) {
    if (std::abs(value) > limits::kCoordinate) {
      reader.fail("the coordinate {:g} is more than {:g} Å from zero", value, limits::kCoordinate);
    }
  }
}

void check_charge(const LineReader& reader, double charge) {
  if (std::abs(charge) > limits::kCharge) {
    reader.fail("the charge {:g} is larger than {:g} e", charge, limits::kCharge);
  }
}

void check_atom_count(const LineReader& reader, std::size_t count) {
  if (count > limits::kAtoms) reader.fail("more than {}", counted(limits::kAtoms, "atom"));
}

double read_decimal(const LineReader& reader, std::string_view word, std::string_view what) {
  // Clinger's fast path: up to 15 digits and their power of ten are exact doubles, so one division
  // rounds correctly.
  static constexpr std::array kPowers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                      1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  if (word.size() < 3 || word.size() > kPowers.size()) return reader.real(word, what);
  const bool negative = word[0] == '-';
  std::int64_t digits = 0;
  std::size_t at = negative ? 1 : 0;
  const auto take_digits = [&] {
    for (; at < word.size() && is_digit(word[at]); ++at) digits = 10 * digits + (word[at] - '0');
  };
  take_digits();
  const std::size_t decimals_start = at < word.size() && word[at] == '.' ? ++at : at;
  take_digits();
  if (at < word.size()) return reader.real(word, what);
  return (negative ? -1.0 : 1.0) * static_cast<double>(digits) / kPowers[at - decimals_start];
}

Vec3 read_position(const LineReader& reader, std::string_view x, std::string_view y,
                   std::string_view z) {
  const Vec3 position{read_decimal(reader, x, "x"), read_decimal(reader, y, "y"),
                      read_decimal(reader, z, "z")};
  check_position(reader, position);
  return position;
}

double read_charge(const LineReader& reader, std::string_view word) {
  const double charge = read_decimal(reader, word, "the charge");
  check_charge(reader, charge);
  return charge;
}

bool read_residue(std::string_view word, AtomLabel& label) {
  const auto start =
      std::find_if(word.begin(), word.end(), [](char c) { return is_digit(c) || c == '-'; });
  if (start == word.end()) return word == "****";
  const auto stop = std::find_if_not(start + 1, word.end(), is_digit);
  if (std::from_chars(&*start, &*start + (stop - start), label.residue).ec != std::errc())
    return false;
  if (start != word.begin()) label.chain = ShortName({word.begin(), start});
  if (stop != word.end()) label.insertion_code = *stop;
  return true;
}

std::string_view columns(std::string_view line, std::size_t first, std::size_t last) {
  return first > line.size() ? "" : trim(line.substr(first - 1, last - first + 1));
}

void split_numbers(std::string_view line, std::size_t width, std::vector<std::string_view>& words) {
  split_words(line, words);
  const auto too_long = [&](std::string_view word) { return word.size() > width; };
  if (std::none_of(words.begin(), words.end(), too_long)) return;
  while (is_blank(line.back())) line.remove_suffix(1);
  if (line.size() % width != 0) return;
  words.clear();
  for (std::size_t at = 0; at < line.size(); at += width)
    words.push_back(trim(line.substr(at, width)));
}

}  // namespace darkfield
