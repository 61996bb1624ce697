#include "base/elements.hpp"

#include <cmath>
#include <gemmi/elem.hpp>

#include "base/labels.hpp"
#include "base/text.hpp"

namespace darkfield {
namespace {

// The first run of letters: "HB" of "1HB2".
std::string_view letters(std::string_view name) {
  const auto start = std::find_if(name.begin(), name.end(), is_letter);
  return {start, std::find_if_not(start, name.end(), is_letter)};
}

std::uint8_t charmm_ion(std::string_view name) {
  constexpr std::pair<std::string_view, std::uint8_t> kIons[] = {
      {"LIT", 3},  {"SOD", 11}, {"CLA", 17}, {"POT", 19},
      {"CAL", 20}, {"RUB", 37}, {"CES", 55}, {"BAR", 56}};
  for (const auto& [ion, element] : kIons) {
    if (name == ion) return element;
  }
  return 0;
}

// Alone in its residue, NA is sodium whatever the residue is called.
std::uint8_t element_of_lone_ion(std::string_view name) {
  return name == "NA" || name == "NI" || name == "CS" ? element_from_symbol(name)
                                                      : charmm_ion(name);
}

// Whether a two-letter atom name can only be an element symbol. One in mixed case is; in capitals,
// CA, CD, HG, NE and the like are atoms of a protein.
bool is_plain_symbol(char first, char second) {
  if (second >= 'a') return first <= 'Z';
  return (first == 'C' && (second == 'L' || second == 'U')) || (first == 'F' && second == 'E') ||
         (first == 'S' && (second == 'E' || second == 'I'));
}

}  // namespace

std::string_view element_symbol(std::uint8_t atomic_number) {
  if (atomic_number == 0 || atomic_number > kElements) return "";
  return gemmi::Element(int{atomic_number}).name();
}

float vdw_radius(std::uint8_t atomic_number) {
  if (atomic_number == 0 || atomic_number > kElements) return 1.7F;
  return gemmi::Element(int{atomic_number}).vdw_r();
}

double atomic_mass(std::uint8_t atomic_number) {
  return gemmi::Element(int{atomic_number}).weight();
}

std::uint8_t element_from_symbol(std::string_view symbol) {
  if (symbol.empty() || symbol.size() > 2 || !is_letter(symbol[0]) || !is_letter(symbol.back())) {
    return 0;
  }
  const std::array<char, 3> text{symbol[0], symbol.size() == 2 ? symbol[1] : '\0', '\0'};
  return static_cast<std::uint8_t>(
      gemmi::Element(gemmi::find_element(text.data())).atomic_number());
}

std::uint8_t element_from_gaff_type(std::string_view type) {
  if (type == "cl" || type == "br" || type == "f" || type == "i") return element_from_symbol(type);
  const bool organic = !type.empty() && std::string_view("chnops").find(type[0]) < 6;
  if (!organic || type.size() > 2 || type == "si" || type == "se") return 0;
  return element_from_symbol(type.substr(0, 1));
}

std::uint8_t element_from_mass(double mass) {
  for (int element = 1; element <= kElements; ++element) {
    if (std::abs(gemmi::Element(element).weight() - mass) < 0.012) return element;
  }
  return 0;
}

std::uint8_t element_from_mass_or_name(double mass, const AtomLabel& label) {
  constexpr double kLightestAtom = 0.9, kThreeHeavyHydrogens = 9.2;
  if (const std::uint8_t element = element_from_mass(mass)) return element;
  const std::uint8_t guess = guess_element(label);
  if (guess == 0) return 0;
  // Virtual hydrogens have no mass.
  if (guess == 1) return mass < 5 ? 1 : 0;
  const double excess = mass - atomic_mass(guess);
  return mass > kLightestAtom && std::abs(excess) < kThreeHeavyHydrogens ? guess : 0;
}

std::uint8_t guess_element(const AtomLabel& label) {
  const std::string_view name = letters(label.name.view());
  if (name == "W" && label.residue_name.view().ends_with('W')) return 0;  // coarse-grained water
  if (name.size() <= 1) return element_from_symbol(name);

  const std::string_view residue = letters(label.residue_name.view());
  if (name == residue || residue == "ION") {
    if (const std::uint8_t ion = charmm_ion(name)) return ion;
    if (const std::uint8_t ion = element_from_symbol(name)) return ion;
  }
  if (name == "CA" && residue == "CAL") return charmm_ion(residue);
  if (name == "OM" && (residue == "SWM" || residue == "TIP")) return 0;  // a water's virtual site
  if (name.size() == 2 && is_plain_symbol(name[0], name[1])) {
    if (const std::uint8_t element = element_from_symbol(name)) return element;
  }
  constexpr std::string_view kOrganic = "HCNOSPFhcnospf";
  if (std::find(kOrganic.begin(), kOrganic.end(), name[0]) != kOrganic.end())
    return element_from_symbol(name.substr(0, 1));
  // AC5 of NAD, and DB of a deuteron or a Drude particle, are not elements after bismuth.
  constexpr std::uint8_t kBismuth = 83;
  const std::uint8_t element = element_from_symbol(name);
  return element <= kBismuth ? element : 0;
}

void guess_unknown_elements(std::span<AtomLabel> labels) {
  // A direct-mapped cache of guesses, since a system has few distinct (atom, residue) name pairs.
  struct Guess {
    ShortName name, residue_name;
    std::uint8_t element = 0, as_lone_ion = 0;
  };
  std::array<Guess, kNameHashes> guesses{};
  for (std::size_t i = 0; i < labels.size(); ++i) {
    AtomLabel& label = labels[i];
    if (label.atomic_number != 0) continue;
    Guess& guess = guesses[name_hash(label.name) ^ name_hash(label.residue_name) / 2];
    if (!same_name(guess.name, label.name) || !same_name(guess.residue_name, label.residue_name))
      guess = {label.name, label.residue_name, guess_element(label),
               element_of_lone_ion(letters(label.name.view()))};
    const bool is_ion = guess.as_lone_ion != 0 && (i == 0 || !same_residue(labels[i - 1], label)) &&
                        residue_end(labels, i) == i + 1;
    label.atomic_number = is_ion ? guess.as_lone_ion : guess.element;
  }
}

}  // namespace darkfield
