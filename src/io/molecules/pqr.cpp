// PQR, in its whitespace-separated and fixed-column forms.
#include <algorithm>
#include <array>
#include <bit>

#include "base/labels.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/molecules/pdb_record.hpp"
#include "io/molecules/readers.hpp"
#include "io/text/atom_record.hpp"

namespace darkfield {
namespace {

using Words = std::vector<std::string_view>;
using Numbers = std::array<double, 5>;  // x, y, z, charge, radius

constexpr std::array<std::string_view, 5> kNumberNames{"x", "y", "z", "the charge", "the radius"};
constexpr std::string_view kLayout =
    "expected serial, atom name, residue name, [chain,] residue number, x, y, z, charge, radius";

// Where the last number in `word` starts. In fixed columns a number that fills its field of `width`
// touches the one before it: "-101.234-102.345", or "-1001.231002.345".
std::size_t last_number_start(std::string_view word, std::size_t width) {
  const std::size_t point = word.rfind('.');
  if (point == std::string_view::npos || point == 0) return 0;
  const std::size_t earlier = word.rfind('.', point - 1);
  if (earlier == std::string_view::npos) return 0;
  const std::size_t sign = word.rfind('-', point);
  if (sign != std::string_view::npos && sign > earlier) return sign;
  const bool fills_field = word.size() > earlier + 1 + width && word.size() - width < point;
  return width > 0 && fills_field ? word.size() - width : 0;
}

// The fast path, one backward pass: if `line` ends in five plain decimals, each after a blank,
// parses and removes them.
bool take_plain_numbers(std::string_view& line, Numbers& numbers) {
  constexpr std::size_t kExactDigits = 15;
  std::size_t end = line.size();
  for (std::size_t i = numbers.size(); i-- > 0;) {
    while (end > 0 && line[end - 1] == ' ') --end;
    const std::size_t stop = end;
    std::uint64_t digits = 0, place = 1;
    const auto take_digits = [&] {
      for (; end > 0 && is_digit(line[end - 1]); place *= 10) digits += place * (line[--end] - '0');
    };
    take_digits();
    const auto divisor = static_cast<double>(place);
    if (end == stop || end == 0 || line[--end] != '.') return false;
    take_digits();
    if (end < 2 || stop - end > kExactDigits) return false;
    const bool negative = line[end - 1] == '-';
    end -= negative ? 1 : 0;
    if (line[end - 1] != ' ') return false;
    numbers[i] = (negative ? -1.0 : 1.0) * static_cast<double>(digits) / divisor;
  }
  line = line.substr(0, end);
  return true;
}

// The general path: parses and removes the five numbers that end `words`, in any form.
Numbers take_numbers(const LineReader& reader, Words& words) {
  // An element, perhaps with a segment name before it, may follow the radius.
  const auto is_note = [](std::string_view word) {
    return is_letter(word[0]) && word.size() <= 4 && lower(word) != "nan" && lower(word) != "inf";
  };
  for (int notes = 0; notes < 2 && !words.empty() && is_note(words.back()); ++notes) {
    words.pop_back();
  }

  constexpr std::array<std::size_t, 5> kWidths{0, 8, 8, 8, 7};
  std::array<std::string_view, 5> fields;
  for (std::size_t i = fields.size(); i-- > 0;) {
    if (words.empty()) reader.fail("too few fields; {}", kLayout);
    const std::size_t start = last_number_start(words.back(), kWidths[i]);
    fields[i] = words.back().substr(start);
    words.back().remove_suffix(fields[i].size());
    if (start == 0) words.pop_back();
  }
  // With a field missing, the residue number would pass for x, and a residue name such as TIP3 or
  // a numeric chain for the residue number. Only a hand-written x has no decimal point.
  if (!has_point(fields[0]) && parse_integer(fields[0])) {
    const bool after_residue = words.size() >= 4 && parse_integer(words.back());
    const auto is_padded = [](std::string_view field) {
      return has_point(field) && field.size() - field.find('.') == 4;
    };
    const bool maybe_chain = words.size() == 4 && words.back().size() == 1;
    if (!after_residue ||
        (maybe_chain && is_padded(fields[1]) && is_padded(fields[2]) && is_padded(fields[3]))) {
      reader.fail("too few fields; {}", kLayout);
    }
  }

  Numbers numbers{};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    numbers[i] = read_decimal(reader, fields[i], kNumberNames[i]);
  }
  return numbers;
}

// As ShortName(text), but built in a register, which saves a tenth of the time to read a file.
ShortName packed_name(std::string_view text) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < std::min(text.size(), sizeof bits); ++i)
    bits |= std::uint64_t{static_cast<unsigned char>(text[i])} << 8 * i;
  return std::bit_cast<ShortName>(bits);
}

// `words` are the serial, the atom name, the residue name, perhaps a chain, and the residue.
void read_label(const LineReader& reader, Words& words, AtomLabel& label) {
  if (words.size() < 3 || !read_residue(words.back(), label)) {
    reader.fail("no residue number before the coordinates; {}", kLayout);
  }
  words.pop_back();
  std::string_view name = words[1];
  std::string_view residue_name = words.size() > 2 ? words[2] : "";
  if (name.size() > 4 && residue_name.size() <= 1) {
    // A long atom name touches a four-letter residue name, or one with a location letter.
    if (!residue_name.empty()) label.chain = ShortName(residue_name);
    const std::size_t cut = std::min<std::size_t>(name.size() - 4, 4);
    residue_name = name.substr(cut);
    name = name.substr(0, cut);
  } else if (words.size() > 3) {
    label.chain = packed_name(words[3]);
  } else if (residue_name.size() == 5) {
    label.chain = ShortName(residue_name.substr(4));
    residue_name.remove_suffix(1);
  }
  label.name = packed_name(name);
  label.residue_name = packed_name(residue_name);
}

void read_atom(const LineReader& reader, std::string_view line, Words& words, Atoms& atoms) {
  constexpr std::size_t kMostLabelWords = 7;
  if (line.find('\xA0') != std::string_view::npos)
    reader.fail("the line has no-break spaces, as from a web page; replace them with blanks");
  Numbers numbers{};
  const bool plain = take_plain_numbers(line, numbers);
  split_words(line, words);
  if (!plain) numbers = take_numbers(reader, words);
  if (!words.empty() && has_point(words.back())) reader.fail("too many numbers; {}", kLayout);
  if (words.size() > kMostLabelWords) reader.fail("too many fields; {}", kLayout);
  const auto [x, y, z, charge, radius] = numbers;
  check_position(reader, {x, y, z});
  check_charge(reader, charge);
  if (radius < 0) reader.fail("the radius {:g} is negative; {}", radius, kLayout);
  if (radius > limits::kCoordinate)
    reader.fail("the radius {:g} is larger than {:g} Å", radius, limits::kCoordinate);
  read_label(reader, words, atoms.labels.emplace_back());
  atoms.positions.push_back({x, y, z});
  atoms.charges.push_back(charge);
  atoms.radii.push_back(static_cast<float>(radius));
}

// Detects PDB records, alone or concatenated with a PQR file: their last two numbers are an
// occupancy and a B-factor, with two decimals each. Some PQR files use those columns too, but then
// have a negative charge there, or only ions.
class PdbLineWatch {
 public:
  // `line` is the record of the last of `atoms`.
  void add(const LineReader& reader, std::string_view line, const Atoms& atoms) {
    constexpr float kLargestIon = 3.5F;  // Å
    const std::size_t last = atoms.size() - 1;
    const double charge = atoms.charges[last];
    const float radius = atoms.radii[last];
    const bool in_columns = line.size() >= 66 && line[63] == '.' && line[57] == '.' &&
                            !(line.size() > 66 && is_digit(line[66])) &&
                            !(is_digit(line[60]) && line[61] == ' ');
    const bool odd_radius = radius > kLargestIon || (radius == 0 && last > 0);
    const bool is_charge = charge < 0 || charge > 1;
    if (!in_columns && is_charge) free_charges_ = true;
    if (in_columns && is_charge) column_charges_ = true;
    if (in_columns ? in_columns_.has_value() : squeezed_ || charge != 1 || !odd_radius) return;
    const bool in_molecule = last > 0 && same_residue(atoms.labels[last - 1], atoms.labels[last]);
    if (in_columns && (in_molecule || odd_radius)) in_columns_ = reader.place();
    if (!in_columns && in_molecule && atoms.labels[last - 1].name != atoms.labels[last].name)
      squeezed_ = reader.place();
  }

  void refuse() const {
    const std::optional<Place>& sign = in_columns_ || free_charges_ ? in_columns_ : squeezed_;
    if (!sign || column_charges_) return;
    sign->fail(
        "this looks like a PDB file, whose occupancies would pass for charges: all are from 0 to "
        "1; make a PQR file with pdb2pqr, or if they are charges, write them with three decimals "
        "and give real radii");
  }

 private:
  // The first line that looks like a PDB's, in its columns or with its blanks squeezed.
  std::optional<Place> in_columns_, squeezed_;
  // Whether some line of either form has a charge that cannot be an occupancy.
  bool column_charges_ = false, free_charges_ = false;
};

}  // namespace

Topology read_pqr(LineReader& reader, Observer& observer, const MoleculeChoice& choice) {
  Words words;
  PdbLineWatch watch;
  std::size_t length = 0;  // of the line before, if it ends in a number
  std::size_t point = 0;   // where its last decimal point is
  auto parts = read_parts(reader, observer, [&](std::string_view whole, FilePart& part) {
    const std::string_view line = trim(whole);
    const bool hetero = line[0] == 'H';
    read_atom(reader, line.substr(std::min<std::size_t>(hetero ? 6 : 4, line.size())), words, part);
    part.labels.back().hetero = hetero;
    watch.add(reader, whole, part);
    if (!reader.line_was_terminated() && line.size() < length && line.rfind('.') == point &&
        part.size() > 2) {
      reader.fail("the file seems to be cut off in this line; if it is whole, end the line");
    }
    length = is_digit(line.back()) ? line.size() : 0;
    point = line.rfind('.');
  });
  watch.refuse();
  return choose_molecule(reader.name(), std::move(parts), choice, observer);
}

}  // namespace darkfield
