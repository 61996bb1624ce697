// Gaussian cube maps.
#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <numeric>

#include "base/elements.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "io/maps/map_formats.hpp"
#include "io/text/number_text.hpp"
#include "io/text/table_header.hpp"

namespace darkfield {
namespace {

using Words = std::vector<std::string_view>;

// The grid keeps every digit, where Gaussian's six decimals would drift over many steps.
std::string grid_line(std::size_t count, const Vec3& vector) {
  return fmt::format("{:5} {:#11} {:#11} {:#11}\n", count, vector[0] / kBohr, vector[1] / kBohr,
                     vector[2] / kBohr);
}

void write_atoms(OutputFile& file, const Atoms& atoms) {
  constexpr std::size_t kPerPiece = 4096;
  file.write_pieces(ceil_div(atoms.size(), kPerPiece), [&](std::size_t piece, std::string& text) {
    for (std::size_t i = piece * kPerPiece; i < std::min((piece + 1) * kPerPiece, atoms.size());
         ++i) {
      const int element = atoms.labels.empty() ? 0 : atoms.labels[i].atomic_number;
      const auto& [x, y, z] = atoms.positions[i];
      fmt::format_to(std::back_inserter(text), "{:5} {:11.6f} {:11.6f} {:11.6f} {:11.6f}\n",
                     element, atoms.charges[i], x / kBohr, y / kBohr, z / kBohr);
    }
  });
}

std::string_view next_filled_line(LineReader& reader, std::string_view what) {
  for (std::string_view line; reader.next(line);) {
    if (!trim(line).empty()) return trim(line);
  }
  reader.fail("the file ends before {}", what);
}

// The numbers of `line`, which must have `least` to `most` of them.
Words numbers_of(const LineReader& reader, std::string_view line, std::size_t least,
                 std::size_t most, std::string_view what) {
  Words words;
  for (std::string_view rest = line; !rest.empty();) words.push_back(take_number(rest));
  if (words.size() < least || words.size() > most || is_letter(line[0])) {
    reader.fail("expected {}, found {}", what, quote(line));
  }
  return words;
}

Words next_numbers(LineReader& reader, std::size_t least, std::size_t most, std::string_view what) {
  return numbers_of(reader, next_filled_line(reader, what), least, most, what);
}

// Collects the two comment lines, and returns the numbers after them. A comment may be blank, or
// blank lines may precede it.
Words read_comments(LineReader& reader, std::vector<std::string>& texts) {
  constexpr std::string_view kWhat = "the count of atoms and the origin, after two comment lines";
  int blanks = 0;
  std::string_view line;
  for (int comments = 0; comments < 2; ++comments) {
    if (!reader.next(line)) reader.fail("the file ends in the two comment lines");
    texts.emplace_back(line);
    blanks += trim(line).empty() ? 1 : 0;
  }
  for (line = next_filled_line(reader, kWhat); blanks-- > 0;
       line = next_filled_line(reader, kWhat)) {
    if (std::string_view rest = line; parse_integer(take_number(rest))) break;
    texts.emplace_back(line);
  }
  return numbers_of(reader, line, 4, 5, kWhat);
}

// Sets the units, which are atomic unless a comment states others. Returns whether the comments
// say what the values are. The first is the user's title, so a later one overrules it.
bool read_contents(const std::vector<std::string>& comments, StoredMap& map) {
  // The first match wins, since Gaussian describes a potential as "from Total SCF Density".
  constexpr std::array<std::array<std::string_view, 2>, 9> kContents{
      {{"hartree potential", "a Hartree potential, whose sign is an electron's"},
       {"potential", ""},
       {"property: esp", ""},
       {"density", "a density"},
       {"e/a0^3", "a density"},
       {"orbital", "an orbital"},
       {"mo coefficients", "an orbital"},
       {"property: psi", "an orbital"},
       {"locali", "a localisation function"}}};
  bool is_described = false;
  for (const std::string& comment : comments) {
    read_map_comment(comment, map);
    if (map.units.empty()) map.units = units_in(comment).potential;
    const std::string text = lower(comment);
    for (const auto& [words, quantity] : kContents) {
      if (text.find(words) == std::string::npos) continue;
      map.other_quantity = quantity;
      is_described = true;
      break;
    }
  }
  // Converters keep a map's own units, and pdb2pqr's dx2cube labels its output as CPMD's.
  if (is_described || lower(comments[0]).find("cpmd") == std::string::npos) map.usual_units = "au";
  if (!map.units.empty()) map.other_quantity.clear();
  return is_described || !map.units.empty();
}

// A density is non-negative and decays steeply. A cation's potential is positive too, but decays
// far more slowly.
bool falls_like_density(std::span<const float> values) {
  constexpr double kFall = 50;
  const double least = std::ranges::min(values);
  return least >= 0 &&
         std::reduce(values.begin(), values.end(), 0.0) > kFall * least * values.size();
}

Vec3 read_vector(const LineReader& reader, const Words& words, std::string_view what) {
  return {reader.real(words[1], what), reader.real(words[2], what), reader.real(words[3], what)};
}

// Reads the three lines of axes, which tell the file's unit, and turns `origin` into Å with them.
Grid read_axes(LineReader& reader, Vec3 origin, bool& in_angstroms) {
  Matrix3 steps;
  Size3 size;
  for (int a = 0; a < 3; ++a) {
    const Words words = next_numbers(reader, 4, 4, "a count of points and a step x y z");
    const std::int64_t count = reader.integer(words[0], "the count of points");
    // Some programs mark Å on the first axis alone.
    if (a == 0) in_angstroms = count < 0;
    if (count < 0 && !in_angstroms) {
      reader.fail("this count is negative, which means Å, but the first one means Bohr");
    }
    size[a] = checked_side(reader.place().text(), count < 0 && count > INT64_MIN ? -count : count);
    steps[a] = read_vector(reader, words, "a part of the step");
  }
  // Dropping the last digits undoes the rounding of a trip from Å to Bohr and back.
  constexpr int kDigits = 14;
  for (int a = 0; a < 3 && !in_angstroms; ++a) {
    origin[a] = round_to_digits(origin[a] * kBohr, kDigits);
    for (double& part : steps[a]) part = round_to_digits(part * kBohr, kDigits);
  }
  return checked_grid(reader.place().text(), origin, steps, size);
}

void require_one_value(const LineReader& reader, std::string_view word, std::string_view what) {
  const std::int64_t count = reader.integer(word, what);
  if (count != 1) reader.fail("{} is {}, but a map has one value a point", what, count);
}

}  // namespace

void write_cube(OutputFile& file, const MapView& map) {
  for (const std::string& comment : period_comments(map.period)) file.write(comment + "; ");
  // Several readers take the order of the loops from the second comment.
  file.write(map_comment(map) + "\nOUTER LOOP: X, MIDDLE LOOP: Y, INNER LOOP: Z\n");
  // PyMOL refuses a cube without atoms, so such a map gets a dummy at its origin.
  const Atoms dummy{{map.grid.origin}, {0}, {}, {}};
  const Atoms& atoms = map.atoms != nullptr && map.atoms->size() > 0 ? *map.atoms : dummy;
  file.write(grid_line(atoms.size(), map.grid.origin));
  for (int a = 0; a < 3; ++a) file.write(grid_line(map.grid.size[a], map.grid.step(a)));
  write_atoms(file, atoms);
  write_numbers(file, map.values, 6, map.grid.size[2]);
}

StoredMap read_cube(const Path& path, MapPart part) {
  LineReader reader(path);
  StoredMap map;
  std::vector<std::string> comments;
  const Words words = read_comments(reader, comments);
  const bool is_described = read_contents(comments, map);
  const std::int64_t atoms = reader.integer(words[0], "the count of atoms");
  constexpr auto kMost = static_cast<std::int64_t>(limits::kAtoms);
  if (atoms > kMost || atoms < -kMost) reader.fail("the count of atoms, {}, is too large", atoms);
  if (words.size() == 5) require_one_value(reader, words[4], "the count of values");
  bool in_angstroms = false;
  map.grid = read_axes(reader, read_vector(reader, words, "a part of the origin"), in_angstroms);
  check_claimed_grid(reader.place().text(), map.grid, path, kLeastNumberBytes);
  if (atoms < 0 && !is_described) map.other_quantity = "an orbital";
  if (part == MapPart::header) return map;

  for (std::int64_t i = 0; i < std::abs(atoms); ++i) {
    const Words atom = next_numbers(reader, 4, 5, "an atom: its number, charge, x, y and z");
    const std::int64_t element = reader.integer(atom[0], "the atomic number");
    map.elements.push_back(element > 0 && element <= kElements ? element : 0);
    Vec3& nucleus = map.nuclei.emplace_back();
    for (std::size_t a = 0; a < 3; ++a)
      nucleus[a] =
          reader.real(atom[atom.size() - 3 + a], "a coordinate") * (in_angstroms ? 1 : kBohr);
  }
  if (atoms < 0) {
    const Words orbitals = next_numbers(reader, 1, SIZE_MAX, "the list of orbitals");
    require_one_value(reader, orbitals[0], "the count of orbitals");
  }
  allocate_values(map, path);
  const std::string_view rest = read_numbers(reader, map.values);
  if (!rest.empty()) reader.fail("found {} after the values", quote(rest));
  if (!is_described && falls_like_density(map.values)) map.other_quantity = "a density";
  return map;
}

}  // namespace darkfield
