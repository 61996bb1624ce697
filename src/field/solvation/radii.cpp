#include "field/solvation/radii.hpp"

#include <algorithm>
#include <optional>

#include "base/elements.hpp"
#include "base/labels.hpp"
#include "base/text.hpp"
#include "molecule/frame_source.hpp"

namespace darkfield {
namespace {

// Bondi's radii (1964), with Amber's values for O, F, P and Cl.
const ElementRadii& bondi_radii() {
  static const ElementRadii radii = parse_element_radii(
      "H:1.2,He:1.4,Li:1.82,C:1.7,N:1.55,O:1.5,F:1.5,Ne:1.54,Na:2.27,Mg:1.73,Si:2.1,P:1.85,S:1.8,"
      "Cl:1.7,Ar:1.88,K:2.75,Ni:1.63,Cu:1.4,Zn:1.39,Ga:1.87,As:1.85,Se:1.9,Br:1.85,Kr:2.02,Pd:1.63,"
      "Ag:1.72,Cd:1.58,In:1.93,Sn:2.17,Te:2.06,I:1.98,Xe:2.16,Pt:1.72,Au:1.66,Hg:1.55,Tl:1.96,"
      "Pb:2.02,U:1.86",
      {});
  return radii;
}

// A virtual site lies within its parent, and has no sphere of its own.
std::optional<float> standard_radius(RadiusSet set, const Structure& structure,
                                     std::uint32_t atom) {
  const std::uint8_t element = structure.element(atom);
  if (element == 0) return structure.is_site(atom) ? std::optional(0.0F) : std::nullopt;
  if (element == kHydrogen && set != RadiusSet::bondi) {
    const std::uint8_t bearer = structure.element(structure.parents()[atom]);
    if (bearer == kNitrogen || (set == RadiusSet::mbondi && bearer == kCarbon)) return 1.3F;
    if (set == RadiusSet::mbondi && (bearer == kOxygen || bearer == kSulfur)) return 0.8F;
  }
  const auto found = bondi_radii().find(element);
  return found == bondi_radii().end() ? std::nullopt : std::optional(found->second);
}

[[noreturn]] void refuse_missing_radius(const AtomsValue& source, std::size_t atom,
                                        std::string_view set) {
  const AtomLabel& label = source.atoms.labels[atom];
  const std::string name =
      atom_text(source.source->structure().labels(), source.source->counted_atoms()[atom]);
  if (label.atomic_number == 0) {
    fail("{}: {} has no radius, and is of no known element; give a PQR file with radii",
         source.title, name);
  }
  fail(
      "{0}: {1} has no radius, as {2} has none for {3}; give one in Å, as in element_radii={3}:1.5",
      source.title, name, set, element_symbol(label.atomic_number));
}

// MDAnalysis gives every atom of a PQR file 1 Å if it has no radii.
void refuse_placeholders(const AtomsValue& source) {
  const Atoms& atoms = source.atoms;
  const std::size_t hydrogens =
      std::ranges::count(atoms.labels, kHydrogen, &AtomLabel::atomic_number);
  if (hydrogens == 0 || hydrogens == atoms.size() ||
      static_cast<std::size_t>(std::ranges::count(atoms.radii, 1.0F)) < atoms.size()) {
    return;
  }
  fail(
      "{}: every radius is 1 Å, hydrogens' too, as in a file that was written without radii; give "
      "radii=mbondi2, or radii=file to use them",
      source.title);
}

}  // namespace

std::vector<std::string> radius_set_names() {
  return {"auto", "file", "bondi", "mbondi", "mbondi2"};
}

ElementRadii parse_element_radii(std::string_view text, const Place& place) {
  constexpr double kLargest = 10;
  ElementRadii radii;
  if (trim(text).empty()) return radii;
  for (const std::string_view entry : split(text, ',')) {
    const std::vector<std::string_view> parts = split(entry, ':');
    const std::uint8_t element = parts.size() == 2 ? element_from_symbol(trim(parts[0])) : 0;
    const auto radius = element != 0 ? parse_real(trim(parts[1])) : std::nullopt;
    if (!radius || !(*radius >= 0 && *radius <= kLargest)) {
      place.fail("expected an element and a radius from 0 to {:g} Å, as in Fe:1.3, not {}",
                 kLargest, quote(entry));
    }
    radii[element] = static_cast<float>(*radius);
  }
  return radii;
}

std::string describe_radii(const std::string& origin, const RadiiChoice& choice) {
  std::string text = origin.starts_with("file") ? "from the " + origin : origin;
  for (const auto& [element, radius] : choice.elements)
    text += fmt::format(", {} {:g} Å", element_symbol(element), radius);
  return text;
}

AssignedRadii assign_radii(const AtomsValue& source, const RadiiChoice& choice) {
  const Atoms& atoms = source.atoms;
  if (atoms.labels.empty()) {
    fail("{}: the atoms have neither radii nor elements to take them from; give a PQR file",
         source.title);
  }
  if (choice.set == RadiusSet::automatic) refuse_placeholders(source);
  const bool takes_files = choice.set == RadiusSet::automatic || choice.set == RadiusSet::file;
  const RadiusSet set = choice.set == RadiusSet::automatic ? RadiusSet::mbondi2 : choice.set;
  const std::string name = radius_set_names()[static_cast<std::size_t>(set)];
  std::vector<float> radii(atoms.size());
  bool has_own = false, has_standard = false;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    const AtomLabel& label = atoms.labels[i];
    if (const auto given = choice.elements.find(label.atomic_number);
        given != choice.elements.end()) {
      radii[i] = given->second;
    } else if (takes_files && !label.is_radius_guessed) {
      radii[i] = atoms.radii[i];
      has_own = true;
    } else if (set == RadiusSet::file) {
      fail("{}: the file gives {} no radius; drop radii=file to take a standard set", source.title,
           label_text(label));
    } else {
      const auto radius =
          standard_radius(set, source.source->structure(), source.source->counted_atoms()[i]);
      if (!radius) refuse_missing_radius(source, i, name);
      radii[i] = *radius;
      has_standard = true;
    }
  }
  if (std::ranges::none_of(radii, [](float radius) { return radius > 0; })) {
    fail("{}: every radius is zero, so there is no surface; give real radii, or radii=mbondi2",
         source.title);
  }
  return {std::move(radii), has_own && has_standard ? "file and " + name
                            : has_own               ? "file"
                            : has_standard          ? name
                                                    : "element_radii"};
}

}  // namespace darkfield
