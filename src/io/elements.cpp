#include "io/elements.hpp"

#include <cmath>
#include <gemmi/elem.hpp>

#include "base/text.hpp"

namespace darkfield {
namespace {

// The first run of letters: "HB" of "1HB2".
std::string_view letters(std::string_view name) {
  const auto start = std::find_if(name.begin(), name.end(), is_letter);
  return {start, std::find_if_not(start, name.end(), is_letter)};
}

std::uint8_t charmm_ion(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::uint8_t>, 8> kIons{{{"LIT", 3},
                                                                            {"SOD", 11},
                                                                            {"CLA", 17},
                                                                            {"POT", 19},
                                                                            {"CAL", 20},
                                                                            {"RUB", 37},
                                                                            {"CES", 55},
                                                                            {"BAR", 56}}};
  for (const auto& [ion, element] : kIons) {
    if (name == ion) return element;
  }
  return 0;
}

// Mixed case marks a symbol. In capitals, CA, CD, HG, NE and the like are names in a protein.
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

double covalent_radius(std::uint8_t atomic_number) {
  return gemmi::Element(int{atomic_number}).covalent_r();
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
  if (type.empty() || type[0] < 'a') return 0;
  return element_from_symbol(type == "cl" || type == "br" ? type : type.substr(0, 1));
}

std::uint8_t element_from_mass(double mass) {
  for (int element = 1; element <= kElements; ++element) {
    if (std::abs(gemmi::Element(element).weight() - mass) < 0.012) return element;
  }
  return 0;
}

std::uint8_t guess_element(const AtomLabel& label) {
  const std::string_view name = letters(label.name.view());
  if (name.size() <= 1) return element_from_symbol(name);

  const std::string_view residue = letters(label.residue_name.view());
  if (name == residue || residue == "ION") {
    if (const std::uint8_t ion = charmm_ion(name)) return ion;
    if (const std::uint8_t ion = element_from_symbol(name)) return ion;
  }
  if (name.size() == 2 && is_plain_symbol(name[0], name[1])) {
    if (const std::uint8_t element = element_from_symbol(name)) return element;
  }
  constexpr std::string_view kOrganic = "HCNOSPFhcnospf";
  const bool organic = std::find(kOrganic.begin(), kOrganic.end(), name[0]) != kOrganic.end();
  return element_from_symbol(organic ? name.substr(0, 1) : name);
}

void guess_unknown_elements(std::span<AtomLabel> labels) {
  for (AtomLabel& label : labels) {
    if (label.atomic_number == 0) label.atomic_number = guess_element(label);
  }
}

}  // namespace darkfield
