// Amber's prmtop topology.
#include <algorithm>
#include <cmath>
#include <map>

#include "base/elements.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/molecules/readers.hpp"
#include "io/text/atom_record.hpp"

namespace darkfield {
namespace {

// The sections that are read, by their %FLAG.
constexpr std::string_view kNumberFlags =
    "POINTERS CHARGE MASS ATOMIC_NUMBER RESIDUE_POINTER BONDS_INC_HYDROGEN BONDS_WITHOUT_HYDROGEN "
    "BOX_DIMENSIONS RADII";
constexpr std::string_view kNameFlags = "ATOM_NAME RESIDUE_LABEL RESIDUE_CHAINID";

struct Sections {
  std::map<std::string, std::vector<double>> numbers;
  std::map<std::string, std::vector<ShortName>> names;
  bool chamber = false;
};

// The 16 of "%FORMAT(5E16.8)".
std::size_t field_width(const LineReader& reader, std::string_view line) {
  const std::size_t letter = line.find_first_of("aAiIeEfF", line.find('('));
  const std::string_view rest = letter == std::string_view::npos ? "" : line.substr(letter + 1);
  const auto width = parse_integer(trim(rest.substr(0, rest.find_first_of(".)"))));
  if (!width || *width < 1 || *width > 80) reader.fail("cannot read the format {}", quote(line));
  return *width;
}

// Names touch where one fills its field. A tab ends a field.
void read_short_names(std::string_view line, std::size_t width, std::vector<ShortName>& names) {
  while (!line.empty() && is_blank(line.back())) line.remove_suffix(1);
  while (!line.empty()) {
    const std::string_view field = line.substr(0, width);
    const std::size_t length = std::min(field.find('\t'), field.size());
    if (length > 0) names.emplace_back(trim(field.substr(0, length)));
    line.remove_prefix(std::max<std::size_t>(length, 1));
  }
}

Sections read_sections(LineReader& reader) {
  Sections sections;
  std::string flag;
  std::vector<double>* numbers = nullptr;
  std::vector<ShortName>* names = nullptr;
  std::size_t width = 0;
  std::vector<std::string_view> words;
  for (std::string_view line; reader.next(line);) {
    if (line.starts_with("%FLAG")) {
      flag = trim(line.substr(5));
      if (flag.starts_with("AMOEBA_")) {
        reader.fail(
            "this is an AMOEBA topology, whose multipoles and induced dipoles are not point "
            "charges; give one for a fixed-charge force field");
      }
      sections.chamber = sections.chamber || flag == "CTITLE";
      numbers = is_among(flag, kNumberFlags) ? &sections.numbers[flag] : nullptr;
      names = is_among(flag, kNameFlags) ? &sections.names[flag] : nullptr;
      width = 0;
    } else if ((numbers == nullptr && names == nullptr) || trim(line).empty() ||
               line.starts_with("%COMMENT")) {
      continue;
    } else if (line.starts_with("%FORMAT")) {
      width = field_width(reader, trim(line));
    } else if (width == 0) {
      reader.fail("{} has no %FORMAT line", flag);
    } else if (names != nullptr) {
      read_short_names(line, width, *names);
      check_atom_count(reader, names->size());
    } else {
      split_numbers(line, width, words);
      for (const std::string_view word : words) numbers->push_back(reader.real(word, flag));
      check_atom_count(reader, numbers->size());
    }
  }
  if (flag.empty()) {
    fail(
        "{}: not an Amber topology: it has no %FLAG lines; convert an older Amber "
        "topology with ParmEd",
        reader.name());
  }
  return sections;
}

void label_residues(const std::string& file, Sections& sections, std::vector<AtomLabel>& labels) {
  const std::vector<double>& starts = sections.numbers["RESIDUE_POINTER"];
  const std::vector<ShortName>& names = sections.names["RESIDUE_LABEL"];
  const std::vector<ShortName>& chains = sections.names["RESIDUE_CHAINID"];
  if (names.size() != starts.size()) {
    fail("{}: RESIDUE_LABEL has {} values, but RESIDUE_POINTER has {}", file, names.size(),
         starts.size());
  }
  const auto end = static_cast<double>(labels.size() + 1);
  for (std::size_t r = 0; r < starts.size(); ++r) {
    const double stop = r + 1 < starts.size() ? starts[r + 1] : end;
    if (starts[r] < 1 || starts[r] > stop || stop > end) {
      fail("{}: RESIDUE_POINTER is out of order or range at residue {}", file, r + 1);
    }
    for (auto i = static_cast<std::size_t>(starts[r]); i < static_cast<std::size_t>(stop); ++i) {
      labels[i - 1].residue = static_cast<std::int32_t>(r + 1);
      labels[i - 1].residue_name = names[r];
      if (r < chains.size()) labels[i - 1].chain = chains[r];
    }
  }
}

// A bond is three numbers: three times the index of each atom, and the bond's type.
void add_prmtop_bonds(const std::string& file, Sections& sections, Topology& topology) {
  for (const char* flag : {"BONDS_INC_HYDROGEN", "BONDS_WITHOUT_HYDROGEN"}) {
    const std::vector<double>& numbers = sections.numbers[flag];
    for (std::size_t i = 0; i + 2 < numbers.size(); i += 3) {
      const double a = numbers[i] / 3, b = numbers[i + 1] / 3;
      if (std::min(a, b) < 0 || std::max(a, b) >= static_cast<double>(topology.size()))
        fail("{}: bond {} of {} names an atom that is not there", file, i / 3 + 1, flag);
      topology.bonds.push_back({static_cast<std::uint32_t>(a), static_cast<std::uint32_t>(b)});
    }
  }
}

// The box is one angle and three lengths. The other angles follow for a rectangular box and for a
// truncated octahedron.
void take_prmtop_box(const std::string& file, Sections& sections, Topology& topology) {
  constexpr std::size_t kKindOfBox = 27;
  constexpr double kOctahedral = 109.4712206344907;  // degrees
  const std::vector<double>& pointers = sections.numbers["POINTERS"];
  const std::vector<double>& box = sections.numbers["BOX_DIMENSIONS"];
  if (box.size() < 4 || pointers.size() <= kKindOfBox || pointers[kKindOfBox] == 0) return;
  if (std::abs(box[0] - kOctahedral) < 0.01) {
    topology.angles = {kOctahedral, kOctahedral, kOctahedral};
  } else if (std::abs(box[0] - 90) > 1e-3 || pointers[kKindOfBox] != 1) {
    topology.angles.reset();
    return;
  }
  topology.stated.cell =
      checked_cell(file, {box[1], box[2], box[3]}, topology.angles.value_or(Vec3{}));
}

// Programs that know no radii write zeros, or leave the section empty.
void take_prmtop_radii(const std::string& file, const std::vector<double>& radii, Topology& atoms) {
  if (std::ranges::all_of(radii, [](double radius) { return radius == 0; })) return;
  if (radii.size() != atoms.size())
    fail("{}: the header claims {} atoms, but RADII has {} values", file, atoms.size(),
         radii.size());
  for (const double radius : radii) {
    if (radius < 0 || radius > limits::kCoordinate)
      fail("{}: RADII gives atom {} a radius of {:g} Å", file, atoms.radii.size() + 1, radius);
    atoms.radii.push_back(static_cast<float>(radius));
  }
}

}  // namespace

Topology read_prmtop(LineReader& reader) {
  Sections sections = read_sections(reader);
  const std::vector<double>& pointers = sections.numbers["POINTERS"];
  if (pointers.empty() || pointers[0] < 1) fail("{}: POINTERS gives no atoms", reader.name());
  const auto check_count = [&](std::string_view flag, std::size_t count) {
    if (static_cast<double>(count) == pointers[0]) return;
    fail("{}: the header claims {:.0f} atoms, but {} has {} values", reader.name(), pointers[0],
         flag, count);
  };
  Topology atoms;
  atoms.charges = std::move(sections.numbers["CHARGE"]);
  const std::vector<ShortName>& names = sections.names["ATOM_NAME"];
  check_count("CHARGE", atoms.size());
  check_count("ATOM_NAME", names.size());

  // Charges are stored times the root of the force field's Coulomb constant.
  const double scale = sections.chamber ? std::sqrt(332.0716) : 18.2223;
  const std::vector<double>& elements = sections.numbers["ATOMIC_NUMBER"];
  const std::vector<double>& masses = sections.numbers["MASS"];
  atoms.has_masses = masses.size() >= atoms.size();
  atoms.labels.resize(atoms.size());
  label_residues(reader.name(), sections, atoms.labels);
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    atoms.charges[i] /= scale;
    if (std::abs(atoms.charges[i]) > limits::kCharge) {
      fail("{}: the charge of atom {} is larger than {:g} e", reader.name(), i + 1,
           limits::kCharge);
    }
    atoms.labels[i].name = names[i];
    if (i < elements.size() && elements[i] >= 1 && elements[i] <= kElements) {
      atoms.labels[i].atomic_number = static_cast<std::uint8_t>(elements[i]);
    } else if (i < masses.size()) {
      atoms.labels[i].atomic_number = element_from_mass_or_name(masses[i], atoms.labels[i]);
    }
  }
  take_prmtop_radii(reader.name(), sections.numbers["RADII"], atoms);
  add_prmtop_bonds(reader.name(), sections, atoms);
  take_prmtop_box(reader.name(), sections, atoms);
  return atoms;
}

}  // namespace darkfield
