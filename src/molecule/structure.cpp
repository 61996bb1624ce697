#include "molecule/structure.hpp"

#include <algorithm>

#include "base/disjoint_sets.hpp"
#include "base/labels.hpp"

namespace darkfield {
namespace {

constexpr double kFurthestSite = 2.5;  // Å; the extra point on an iodine lies at 2.2

DisjointSets joined_by(std::span<const Bond> bonds, std::size_t atoms) {
  DisjointSets pieces(atoms);
  for (const auto& [a, b] : bonds) pieces.join(a, b);
  return pieces;
}

// Those of `molecules` in which some bond is still not at its shortest after a walk along the
// others.
std::vector<bool> periodic_molecules(const Structure& structure, const Molecules& molecules) {
  std::vector<bool> periodic(molecules.atoms.size());
  const Periodicity& lattice = structure.lattice();
  if (lattice.is_open() || structure.positions().empty()) return periodic;
  std::vector<Vec3> walked(structure.positions().begin(), structure.positions().end());
  const auto shortening = [&](std::uint32_t a, std::uint32_t b) {
    return lattice.shortening(difference(walked[a], walked[b]));
  };
  for (std::size_t molecule = 0; molecule < periodic.size(); ++molecule) {
    for (const std::uint32_t atom : molecules.atoms[molecule])
      walked[atom] = moved(walked[atom], shortening(atom, molecules.reached_from[atom]), 1);
  }
  for (const auto& [a, b] : structure.bonds()) {
    if (shortening(a, b) != Vec3{}) periodic[molecules.of_atom[a]] = true;
  }
  return periodic;
}

}  // namespace

// Virtual sites have no element, and names such as LP1, EPW, MW, OM, and DCA for a Drude particle.
bool is_satellite(const AtomLabel& label) {
  if (label.atomic_number != 0) return label.atomic_number == kHydrogen;
  const std::string_view name = label.name.view();
  return name.starts_with("LP") || name.starts_with("EP") || name.starts_with('M') ||
         name.starts_with('D') || name == "OM";
}

Indices Molecules::holding(std::span<const std::uint32_t> some) const {
  std::vector<bool> holds(atoms.size());
  for (const std::uint32_t atom : some) holds[of_atom[atom]] = true;
  return indices_of(holds);
}

Indices Molecules::atoms_of(std::span<const std::uint32_t> molecules) const {
  Indices all;
  for (const std::uint32_t one : molecules)
    all.insert(all.end(), atoms[one].begin(), atoms[one].end());
  return all;
}

Structure::Structure(const Atoms& atoms, std::span<const Bond> given, Periodicity lattice,
                     bool are_inferred)
    : positions_(atoms.positions),
      charges_(atoms.charges),
      labels_(atoms.labels),
      given_(given),
      lattice_(std::move(lattice)),
      are_given_inferred_(are_inferred) {}

double Structure::distance(std::uint32_t a, std::uint32_t b) const {
  if (positions_.empty()) return 0;
  return length_of(lattice_.nearest(difference(positions_[a], positions_[b])));
}

bool Structure::has_listed_bonds() const {
  if (has_listed_bonds_) return *has_listed_bonds_;
  bool whole = !given_.empty();
  DisjointSets pieces = joined_by(given_, whole ? size() : 0);
  for (std::uint32_t i = 0, last = 0; whole && i < labels_.size(); ++i) {
    if (element(i) == kHydrogen || !is_nonmetal(element(i))) continue;
    whole = !is_nonmetal(element(last)) || element(last) == kHydrogen ||
            !same_residue(labels_[last], labels_[i]) || pieces.first(last) == pieces.first(i);
    last = i;
  }
  return has_listed_bonds_.emplace(whole);
}

std::vector<Bond> Structure::inferred_bonds() const {
  constexpr double kLongestBond = 3.3;  // Å, between two iodines
  if (positions_.empty() || labels_.empty()) return {};
  const auto bonding_element = [&](std::uint32_t atom) -> std::uint8_t {
    return is_nonmetal(element(atom)) ? element(atom) : 0;
  };
  PeriodicImages images;
  if (lattice_.is_open())
    images.origins = indices_below(size());
  else
    images = lattice_.images(positions_, kLongestBond);
  std::vector<std::uint8_t> elements(images.origins.size());
  std::ranges::transform(images.origins, elements.begin(), bonding_element);
  if (lattice_.is_open()) return bonds_by_distance(elements, positions_);
  // A bond across a face is found on both sides of the cell. A hydrogen's is taken where the
  // hydrogen is inside, with all of its neighbours round it.
  std::vector<Bond> bonds, across;
  for (const auto& [i, j] : bonds_by_distance(elements, images.positions)) {
    const std::uint32_t a = images.origins[i], b = images.origins[j];
    if (i < size() && j < size()) {
      bonds.push_back({a, b});
    } else if (a != b && (elements[j] == kHydrogen ? j : i) < size()) {
      const bool keeps_order = elements[j] == kHydrogen || a < b;
      across.push_back(keeps_order ? Bond{a, b} : Bond{b, a});
    }
  }
  std::ranges::sort(across);
  bonds.insert(bonds.end(), across.begin(), std::unique(across.begin(), across.end()));
  return bonds;
}

// For a satellite without bonds: the nearest heavy atom of its residue within 3 Å, or else itself.
// A badly placed hydrogen may lie that far.
std::uint32_t Structure::nearest_parent(std::uint32_t atom) const {
  constexpr std::size_t kNearby = 300;
  double least = 3;
  std::uint32_t parent = atom;
  const auto look = [&](std::size_t i) {
    if (!same_residue(labels_[atom], labels_[i])) return false;
    if (is_satellite(labels_[i])) return true;
    if (const double apart = distance(atom, i); apart < least) {
      least = apart;
      parent = i;
    }
    return true;
  };
  const std::size_t begin = atom - std::min<std::size_t>(atom, kNearby);
  for (std::size_t i = atom; i-- > begin && look(i);) continue;
  for (std::size_t i = atom + 1; i < std::min(atom + kNearby, size()) && look(i); ++i) continue;
  return parent;
}

const Structure::Bonding& Structure::bonding() const {
  if (bonding_) return *bonding_;
  Bonding found{{given_.begin(), given_.end()}, indices_below(size())};
  if (!has_listed_bonds() || (are_given_inferred_ && !lattice_.is_open())) {
    const Lists known = Lists::of_bonds(given_, size());
    for (const auto& [a, b] : inferred_bonds()) {
      const bool is_clash =
          !same_residue(labels_[a], labels_[b]) && (is_water(labels_[a]) || is_water(labels_[b]));
      const bool has_own = element(b) == kHydrogen && !known[b].empty();
      if (!is_clash && !has_own && std::ranges::count(known[a], b) == 0)
        found.bonds.push_back({a, b});
    }
  }
  if (labels_.empty()) return bonding_.emplace(std::move(found));

  Indices& parents = found.parents;
  std::vector<bool> satellite(size()), is_bonded(size());
  std::transform(labels_.begin(), labels_.end(), satellite.begin(), is_satellite);
  for (const Bond& bond : found.bonds) {
    for (const auto& [a, b] : {bond, Bond{bond[1], bond[0]}}) {
      if (!satellite[a] || satellite[b]) continue;
      // A bead may be named like a virtual site, but lies further from its neighbours.
      if (element(a) == 0 && distance(a, b) > kFurthestSite) continue;
      if (parents[a] == a || distance(a, b) < distance(a, parents[a])) parents[a] = b;
      is_bonded[a] = element(a) != 0;
    }
  }
  for (std::uint32_t i = 0; i < size(); ++i) {
    if (satellite[i] && parents[i] == i && !positions_.empty()) parents[i] = nearest_parent(i);
  }
  const auto on_parent = [&](std::uint32_t i) { return element(i) == 0 && parents[i] != i; };
  std::erase_if(found.bonds,
                [&](const Bond& bond) { return on_parent(bond[0]) || on_parent(bond[1]); });
  for (std::uint32_t i = 0; i < size(); ++i) {
    if (parents[i] != i && !is_bonded[i]) found.bonds.push_back({parents[i], i});
  }
  return bonding_.emplace(std::move(found));
}

const Lists& Structure::neighbours() const {
  if (!neighbours_) neighbours_ = Lists::of_bonds(bonds(), size());
  return *neighbours_;
}

const Molecules& Structure::molecules() const {
  if (molecules_) return *molecules_;
  constexpr std::uint32_t kUnseen = UINT32_MAX;
  const Lists& bonded = neighbours();
  Indices of_atom(size(), kUnseen), reached_from(size()), walk;
  std::uint32_t count = 0;
  const auto reach = [&](std::uint32_t atom, std::uint32_t from) {
    if (of_atom[atom] != kUnseen) return;
    of_atom[atom] = count;
    reached_from[atom] = from;
    walk.push_back(atom);
  };
  for (std::uint32_t first = 0, next = 0; first < size(); ++first) {
    if (of_atom[first] != kUnseen) continue;
    for (reach(first, first); next < walk.size(); ++next) {
      for (const std::uint32_t neighbour : bonded[walk[next]]) reach(neighbour, walk[next]);
    }
    ++count;
  }
  Lists atoms(count, [&](const auto& add) {
    for (const std::uint32_t atom : walk) add(of_atom[atom], atom);
  });
  Molecules found{std::move(of_atom), std::move(atoms), std::move(reached_from), {}};
  found.is_periodic = periodic_molecules(*this, found);
  return molecules_.emplace(std::move(found));
}

const Indices& Structure::residues() const {
  if (residues_) return *residues_;
  DisjointSets sets(size());
  std::vector<bool> has_none(size());
  for (std::size_t begin = 0, end = 0; begin < labels_.size(); begin = end) {
    end = listed_residue_end(labels_, begin);
    for (std::size_t i = begin; i < end; ++i) sets.join(begin, i);
    has_none[begin] = end == begin + 1 && is_nameless(labels_[begin]);
  }
  // Files may list the hydrogens apart, or the atoms in no order.
  for (const auto& [a, b] : labels_.empty() ? std::span<const Bond>() : bonds()) {
    if (same_residue(labels_[a], labels_[b]) || (has_none[a] && has_none[b])) sets.join(a, b);
  }
  Indices found(size());
  for (std::uint32_t i = 0; i < size(); ++i) found[i] = sets.first(i);
  return residues_.emplace(std::move(found));
}

const std::vector<ResidueKind>& Structure::kinds() const {
  if (!kinds_) kinds_ = residue_kinds(*this);
  return *kinds_;
}

double Structure::contact_reach() const {
  constexpr double kOfAtoms = 4.5, kOfBeads = 6.5, kBeadsApart = 2.5;
  if (contact_reach_) return *contact_reach_;
  const std::vector<Bond>& all = bonds();
  std::ptrdiff_t short_less_long = 0;
  for (std::size_t i = 0; i < all.size(); i += ceil_div(all.size(), 1000))
    short_less_long += distance(all[i][0], all[i][1]) < kBeadsApart ? 1 : -1;
  return contact_reach_.emplace(short_less_long > 0 ? kOfAtoms : kOfBeads);
}

}  // namespace darkfield
