#include "molecule/partial_frames.hpp"

#include <algorithm>

#include "base/labels.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"

namespace darkfield {

Selection parse_selection(std::string_view expression, const Place& place,
                          const Structure& structure, std::span<const std::uint32_t> numbers) {
  try {
    return {expression, structure, numbers};
  } catch (const Error& error) {
    place.fail("{}", error.what());
  }
}

std::vector<AtomSubset> likely_subsets(const Options& options, const Atoms& atoms,
                                       std::span<const Bond> bonds) {
  const Structure structure(atoms, bonds);
  std::vector<AtomSubset> subsets;
  if (options.given("select")) {
    const Selection asked =
        parse_selection(options.text("select"), options.place("select"), structure);
    if (!asked.depends_on_positions())
      subsets.push_back({"the atoms of select=", indices_of(asked.atoms()), true});
  }
  if (atoms.labels.empty()) return subsets;
  for (const auto& [name, expression] : {std::pair{"the protein", "protein"},
                                         {"the protein's heavy atoms", "protein and not hydrogen"},
                                         {"the nucleic acid", "nucleic"},
                                         {"the protein and nucleic acid", "protein or nucleic"},
                                         {"all but water and ions", "not (water or ions)"},
                                         {"all but water", "not water"}}) {
    Indices found = indices_of(Selection(expression, structure).atoms());
    if (std::ranges::count(subsets, found, &AtomSubset::atoms) == 0)
      subsets.push_back({name, std::move(found)});
  }
  return subsets;
}

std::size_t StoredSubset::unite(std::vector<double>& held_charges) const {
  std::vector<double> charges = whole_.atoms.charges;
  const std::size_t count =
      unite_charges(charges, united_atoms(structure_, mask_of(numbers(), structure_.size())));
  if (count > 0) held_charges = values_at(charges, numbers());
  return count;
}

std::optional<Indices> StoredSubset::select(std::string_view expression, const Place& place,
                                            bool needs_all) const {
  const Selection selection = parse_selection(expression, place, structure_);
  if (selection.depends_on_positions()) return std::nullopt;
  const Selection::Mask mask = selection.atoms();
  Indices held =
      indices_where(numbers().size(), [&](std::uint32_t i) { return mask[numbers()[i]]; });
  const std::size_t absent = std::ranges::count(mask, true) - held.size();
  if (needs_all && absent > 0) {
    fail("{}: {} takes {} that the frames lack, as they hold only {}", place.text(),
         quote(expression), counted(absent, "atom"), whole_.held.name);
  }
  return held;
}

}  // namespace darkfield
