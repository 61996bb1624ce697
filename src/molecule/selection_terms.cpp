// Evaluates a parsed selection on a frame.
#include <algorithm>
#include <functional>

#include "molecule/selection.hpp"

namespace darkfield {
namespace {

// `within` gives the atoms near the mask of its part. It is told if the term is negated.
template <class Within>
Selection::Mask evaluate(const Selection::Term& term, const Structure& structure, bool is_negated,
                         const Within& within) {
  using Kind = Selection::Term::Type;
  if (term.type == Kind::fixed) return term.mask;
  Selection::Mask mask =
      evaluate(term.parts[0], structure, is_negated != (term.type == Kind::negation), within);
  if (term.type == Kind::within) return within(std::move(mask), term.reach, is_negated);
  if (term.type == Kind::negation) mask.flip();
  if (term.type == Kind::same_residue) {
    const Indices& residues = structure.residues();
    Selection::Mask is_taken(mask.size());
    for (const std::uint32_t atom : indices_of(mask)) is_taken[residues[atom]] = true;
    for (std::size_t i = 0; i < mask.size(); ++i) mask[i] = is_taken[residues[i]];
  }
  for (const Selection::Term& part : std::span(term.parts).subspan(1)) {
    const Selection::Mask other = evaluate(part, structure, is_negated, within);
    const bool decisive = term.type == Kind::any_of;
    for (std::size_t i = 0; i < mask.size(); ++i) {
      if (other[i] == decisive) mask[i] = decisive;
    }
  }
  return mask;
}

// The most that `within` can select is every atom, and the least is its own part.
Selection::Mask widest(Selection::Mask part, double /*reach*/, bool is_negated) {
  if (!is_negated) part.assign(part.size(), true);
  return part;
}

Selection::Mask atoms_near(Selection::Mask part, double reach, std::span<const Vec3> positions,
                           const Periodicity& lattice) {
  const NearAtoms centres(positions, indices_of(part), lattice, reach);
  for (std::size_t i = 0; i < part.size(); ++i) {
    if (!part[i] && centres.has_near(positions[i])) part[i] = true;
  }
  return part;
}

}  // namespace

Selection::Term Selection::simplified(Term term, const Structure& structure) {
  const auto is_fixed = [](const Term& part) { return part.type == Term::Type::fixed; };
  if (term.type == Term::Type::within || !std::ranges::all_of(term.parts, is_fixed)) return term;
  return {.mask = evaluate(term, structure, false, widest)};
}

Selection::Mask Selection::atoms(std::span<const Vec3> positions,
                                 const Periodicity& lattice) const {
  return evaluate(root_, structure_, false, [&](Mask part, double reach, bool /*is_negated*/) {
    return atoms_near(std::move(part), reach, positions, lattice);
  });
}

Selection::Mask Selection::candidates() const {
  return evaluate(root_, structure_, false, widest);
}

Selection::Mask Selection::centres() const {
  Mask all(structure_.size());
  evaluate(root_, structure_, false, [&](Mask part, double reach, bool is_negated) {
    if (!is_negated)
      std::transform(all.begin(), all.end(), part.begin(), all.begin(), std::logical_or<>());
    return atoms_near(std::move(part), reach, structure_.positions(), structure_.lattice());
  });
  return all;
}

std::vector<std::uint32_t> select_atoms(std::string_view expression, const Atoms& atoms,
                                        std::span<const Bond> bonds) {
  const Structure structure(atoms, bonds);
  return indices_of(Selection(expression, structure).atoms());
}

}  // namespace darkfield
