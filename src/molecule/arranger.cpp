#include "molecule/arranger.hpp"

#include <algorithm>
#include <cmath>

#include "base/labels.hpp"
#include "base/readable.hpp"

namespace darkfield {
namespace {

// The proteins and nucleic acids among `some` molecules, unless they too fill the cell.
Indices compact_chains(const Structure& structure, const Indices& some) {
  const Molecules& molecules = structure.molecules();
  const Indices chains =
      those_of(some, [&](std::uint32_t i) { return structure.is_polymer(molecules.atoms[i][0]); });
  return fills_cell(structure, molecules.atoms_of(chains)) ? Indices() : chains;
}

// Whether some atom lies well off the line through the first and the furthest from it.
bool fixes_rotation(const Structure& structure, const Indices& atoms) {
  constexpr double kOffLine = 0.5;  // Å
  const auto offset = [&](std::uint32_t atom) {
    return structure.lattice().nearest(
        difference(structure.positions()[atom], structure.positions()[atoms[0]]));
  };
  if (atoms.size() < 3) return false;
  const Vec3 axis = normalised(offset(*std::ranges::max_element(
      atoms, {}, [&](std::uint32_t atom) { return length_of(offset(atom)); })));
  return std::ranges::any_of(
      atoms, [&](std::uint32_t atom) { return length_of(cross(axis, offset(atom))) > kOffLine; });
}

// The molecules of the largest cluster among `some`, in increasing order.
Indices largest_cluster(const Structure& structure, const Indices& some) {
  std::vector<Vec3> positions(structure.positions().begin(), structure.positions().end());
  Unwrapper unwrapper(structure, positions, structure.lattice());
  unwrapper.make_whole(some);
  Indices largest = unwrapper.join_clusters(some, false)[0].molecules;
  std::ranges::sort(largest);
  return largest;
}

}  // namespace

Arranger::Arranger(const Structure& structure, const FirstCell& first, Boundary boundary,
                   Roles roles)
    : structure_(structure),
      first_cell_(first.cell),
      images_(first.images),
      boundary_(boundary),
      gathers_(!first.is_crystal),
      roles_(std::move(roles)) {
  const bool is_plain = boundary == images_ && roles_.fit.empty();
  if (images_ == Boundary::open || is_plain) return;
  // Worked out here, as `arrange` may only read them.
  const Molecules& molecules = structure.molecules();
  structure.kinds();
  structure.contact_reach();
  fit_fills_ = fills_cell(structure, roles_.fit).has_value();
  if (roles_.counted_fill) chains_ = compact_chains(structure, molecules.holding(roles_.counted));
  plan_ = plan_for(roles_.counted);
  if (boundary == Boundary::open && roles_.fit.empty())
    home_atoms_ = roles_.counted_vary ? roles_.anchors : molecules.atoms_of(plan_.gathered);
}

Arranger::Plan Arranger::plan_for(std::span<const std::uint32_t> counted) const {
  const Molecules& molecules = structure_.molecules();
  const Indices fitted = fit_fills_ ? Indices() : molecules.holding(roles_.fit);
  if (boundary_ != Boundary::open) return {fitted, gathers_ ? fitted : Indices()};
  const Indices core = union_of(fitted, molecules.holding(roles_.anchors));
  const Indices own = union_of(core, molecules.holding(counted));
  Plan plan{union_of(own, molecules.holding(roles_.followed))};
  if (!gathers_) return plan;
  if (roles_.counted_fill) {
    plan.gathered = union_of(chains_, fitted);
    return plan;
  }
  for (const std::uint32_t molecule : plan.whole) {
    const bool is_loose = !roles_.anchors.empty() && !std::ranges::binary_search(core, molecule) &&
                          structure_.is_solvent(molecules.atoms[molecule][0]);
    if (!std::ranges::binary_search(own, molecule)) {
      plan.followed.push_back(molecule);
    } else {
      (is_loose ? plan.by_anchors : plan.gathered).push_back(molecule);
    }
  }
  return plan;
}

// Without superposition, a solute that was split, or that has jumped to about the same place in
// another cell, goes to the image nearest its first place. One that has drifted is left there.
void Arranger::keep_at_home(Unwrapper& unwrapper, std::span<const Vec3> positions,
                            const Periodicity& lattice, const Plan& plan) const {
  if (!home_ || home_atoms_.empty() || roles_.counted_fill) return;
  const Vec3 offset = difference(centre_of(positions, home_atoms_), *home_);
  if (unwrapper.has_moved() ||
      4 * length_of(lattice.nearest(offset)) < std::ranges::min(lattice.cell().heights()))
    unwrapper.translate(plan.gathered, lattice.shortening(offset));
}

bool Arranger::mend_slab(std::span<Vec3> positions, const Cell& cell) const {
  const Vec3 centre = centre_of(positions), home = home_.value_or(centre);
  const SlabShape shape = join_slab(positions, structure_.charges(), cell, home);
  if (shape == SlabShape::without_vacuum) {
    const Periodicity lattice(cell, images_);
    Unwrapper unwrapper(structure_, positions, lattice);
    unwrapper.make_whole(indices_below(structure_.molecules().atoms.size()));
    return unwrapper.has_moved();
  }
  if (shape == SlabShape::joined || !slab_was_cut_) return shape == SlabShape::joined;
  const double cells = std::round(dot(cell.reciprocal()[2], difference(home, centre)));
  for (Vec3& position : positions) position = moved(position, cell.edges[2], cells);
  return cells != 0;
}

Arranger::Outcome Arranger::unwrap(std::span<Vec3> positions, const std::optional<Cell>& cell,
                                   const Plan& plan) const {
  if (!cell || images_ == Boundary::open) return {};
  const bool is_slab = boundary_ == Boundary::slab;
  const bool has_joined = is_slab && images_ != boundary_ && mend_slab(positions, *cell);
  if (plan.whole.empty()) return {.has_moved = has_joined};
  const Periodicity lattice(*cell, is_slab ? boundary_ : images_);
  Unwrapper unwrapper(structure_, positions, lattice);
  unwrapper.make_whole(plan.whole);
  unwrapper.gather(plan.gathered);
  keep_at_home(unwrapper, positions, lattice, plan);
  unwrapper.bring_near(plan.by_anchors, roles_.anchors);
  if (!plan.followed.empty())
    unwrapper.bring_near(plan.followed, structure_.molecules().atoms_of(plan.gathered));
  return {{}, has_joined || unwrapper.has_moved(), unwrapper.broken_bond()};
}

Arranger::Outcome Arranger::arrange_first(std::span<Vec3> positions) {
  const Outcome outcome = unwrap(positions, first_cell_, plan_);
  if (std::exchange(has_reference_, true)) return outcome;
  for (const std::uint32_t atom : roles_.fit) reference_.push_back(positions[atom]);
  if (!home_atoms_.empty()) home_ = centre_of(positions, home_atoms_);
  if (boundary_ == Boundary::slab) home_ = centre_of(positions);
  slab_was_cut_ = outcome.has_moved;
  return outcome;
}

Arranger::Outcome Arranger::arrange(std::span<Vec3> positions, const std::optional<Cell>& cell,
                                    std::span<const std::uint32_t> counted) const {
  const bool plans_anew =
      roles_.counted_vary && boundary_ == Boundary::open && images_ != boundary_;
  Outcome outcome =
      plans_anew ? unwrap(positions, cell, plan_for(counted)) : unwrap(positions, cell, plan_);
  if (roles_.fit.empty()) return outcome;
  std::vector<Vec3> points;
  points.reserve(roles_.fit.size());
  for (const std::uint32_t atom : roles_.fit) points.push_back(positions[atom]);
  if (fit_fills_ && cell) {
    // Atoms that span the cell cannot tumble in it, so each has an image near its first place.
    const Periodicity lattice(*cell, images_);
    for (std::size_t i = 0; i < points.size(); ++i)
      points[i] = moved(points[i], lattice.shortening(difference(points[i], reference_[i])), 1);
  }
  const Pose& pose = outcome.pose.emplace(superposition(points, reference_));
  for (Vec3& position : positions) position = pose.posed(position);
  return outcome;
}

std::pair<Indices, std::string> default_fit(const Structure& structure, const Indices& selected,
                                            const Indices& anchors) {
  if (structure.labels().empty()) {
    if (selected.size() < 3 || fills_cell(structure, selected)) return {};
    return {selected, counted(selected.size(), "atom")};
  }
  const Molecules& molecules = structure.molecules();
  const Indices all = union_of(selected, anchors);
  Indices solute = those_of(all, [&](std::uint32_t i) { return structure.is_polymer(i); });
  const bool is_polymer = !solute.empty();
  if (!is_polymer)
    solute = those_of(all, [&](std::uint32_t i) { return !structure.is_solvent(i); });
  if (solute.empty()) solute = molecules.holding(selected).size() == 1 ? selected : anchors;
  if (solute.empty() || fills_cell(structure, solute)) return {};

  const Indices cluster = largest_cluster(structure, molecules.holding(solute));
  const Indices together = those_of(solute, [&](std::uint32_t i) {
    return std::ranges::binary_search(cluster, molecules.of_atom[i]);
  });
  if (!is_polymer && 2 * together.size() < solute.size()) return {};
  Indices whole = molecules.atoms_of(cluster);
  std::ranges::sort(whole);
  for (const Indices& atoms : {together, whole}) {
    const Indices heavy =
        those_of(atoms, [&](std::uint32_t i) { return !is_satellite(structure.labels()[i]); });
    if (fixes_rotation(structure, heavy)) return {heavy, counted(heavy.size(), "heavy atom")};
  }
  // One atom of several that are apart is no solute.
  if (whole.size() < 3 && together.size() < solute.size()) return {};
  return {whole, counted(whole.size(), "atom")};
}

Indices solute_among(const Structure& structure, const Indices& atoms,
                     std::span<const Vec3> positions, const Periodicity& lattice,
                     double least_charge) {
  constexpr double kBound = 2.9;  // Å, from an ion to an atom that holds it
  Indices solute = those_of(atoms, [&](std::uint32_t i) { return !structure.is_solvent(i); });
  const Indices ions =
      those_of(atoms, [&](std::uint32_t i) { return structure.kinds()[i] == ResidueKind::ion; });
  if (solute.empty()) return ions.size() == atoms.size() ? ions : solute;
  if (ions.empty()) return solute;
  const AtomTree tree(
      positions,
      those_of(solute, [&](std::uint32_t i) { return structure.element(i) != kHydrogen; }),
      lattice);
  return union_of(solute, those_of(ions, [&](std::uint32_t i) {
                    return std::abs(structure.charges()[i]) >= least_charge &&
                           tree.has_near(positions[i], kBound);
                  }));
}

Indices gather_solute(const Structure& structure, const Indices& atoms, std::span<Vec3> positions,
                      const Periodicity& lattice) {
  Indices solute = solute_among(structure, atoms, positions, lattice);
  if (std::ranges::all_of(solute, [&](std::uint32_t i) { return structure.is_solvent(i); }))
    return solute;
  if (lattice.is_open() || structure.bonds().empty()) return solute;
  const Indices some = structure.molecules().holding(solute);
  Unwrapper unwrapper(structure, positions, lattice);
  unwrapper.make_whole(some);
  unwrapper.gather(fills_cell(structure, solute) ? compact_chains(structure, some) : some);
  return solute;
}

}  // namespace darkfield
