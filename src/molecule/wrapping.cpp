#include "molecule/wrapping.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <initializer_list>

#include "base/labels.hpp"
#include "base/point_grid.hpp"
#include "molecule/gathering.hpp"
#include "molecule/residues.hpp"

namespace darkfield {
namespace {

// All in Å.
constexpr double kBond = 2.5;  // the longest bond
constexpr double kStretched = 6;
constexpr double kLongestBreak = 25;  // that a few missing residues can leave in a chain
constexpr double kLongestDrift = 20;  // between two chains from one frame to the next

bool same_chain(const AtomLabel& a, const AtomLabel& b) {
  return a.chain == b.chain && a.segment == b.segment;
}

// A cheap filter that clears nearly every residue: is any atom far from the one before?
bool has_long_step(std::span<const Vec3> atoms) {
  double x = 0, y = 0, z = 0;
  for (std::size_t i = 1; i < atoms.size(); ++i) {
    x = std::max(x, std::abs(atoms[i][0] - atoms[i - 1][0]));
    y = std::max(y, std::abs(atoms[i][1] - atoms[i - 1][1]));
    z = std::max(z, std::abs(atoms[i][2] - atoms[i - 1][2]));
  }
  return std::max({x, y, z}) > kBrokenBond;
}

// A long molecule may list distant atoms one after another, but only a split one leaves an empty
// slab between its ends. Returns the atoms at those ends.
std::optional<std::pair<std::size_t, std::size_t>> ends_across_gap(std::span<const Vec3> atoms) {
  for (int a = 0; a < 3; ++a) {
    const auto [low, high] = std::minmax_element(
        atoms.begin(), atoms.end(), [&](const Vec3& p, const Vec3& q) { return p[a] < q[a]; });
    const double extent = (*high)[a] - (*low)[a];
    if (extent < kBrokenBond) continue;
    const double slabs_per_angstrom = std::min(3 / kBrokenBond, 63 / extent);
    std::uint64_t filled = 0;
    for (const Vec3& atom : atoms) {
      filled |= std::uint64_t{1} << static_cast<int>((atom[a] - (*low)[a]) * slabs_per_angstrom);
    }
    const std::uint64_t near_filled = filled | filled >> 1;
    if (std::countr_one(near_filled) + std::countl_zero(near_filled) < 64) {
      return std::pair(std::min(low, high) - atoms.begin(), std::max(low, high) - atoms.begin());
    }
  }
  return std::nullopt;
}

// A residue with an unknown name may hold several molecules, but those keep their hydrogens.
bool has_lone_hydrogen(std::span<const AtomLabel> labels, std::span<const Vec3> atoms) {
  const PointGrid grid(atoms, kBond);
  std::size_t hydrogens = 0, lone = 0;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    if (labels[i].atomic_number != kHydrogen) continue;
    bool is_borne = false;
    grid.visit_near(atoms[i], [&](std::uint32_t j, double squared) {
      is_borne = is_borne || (labels[j].atomic_number != kHydrogen && squared < 1.7 * 1.7);
    });
    ++hydrogens;
    lone += is_borne ? 0 : 1;
  }
  return lone > 0 && lone < hydrogens;
}

// An even sample of the markers is enough to follow a chain.
Vec3 centre(std::span<const Vec3> positions, std::span<const std::uint32_t> markers) {
  const std::size_t step = ceil_div(markers.size(), 64);
  const auto count = static_cast<double>(ceil_div(markers.size(), step));
  Vec3 sum{};
  for (std::size_t i = 0; i < markers.size(); i += step) sum = moved(sum, positions[markers[i]], 1);
  return {sum[0] / count, sum[1] / count, sum[2] / count};
}

// In all, of every `step`th of the first `count` points.
std::size_t neighbours_within(double reach, std::span<const Vec3> points, std::size_t count,
                              std::size_t step) {
  const PointGrid grid(points, reach);
  std::size_t total = 0;
  for (std::size_t i = 0; i < count; i += step)
    grid.visit_near(points[i],
                    [&](std::uint32_t j, double /*squared*/) { total += j != i ? 1 : 0; });
  return total;
}

}  // namespace

std::string describe_pair(std::span<const AtomLabel> labels, std::span<const Vec3> positions,
                          std::size_t a, std::size_t b) {
  const auto name = [&](std::size_t i) {
    return labels.empty() ? fmt::format("atom {}", i + 1) : atom_text(labels, i);
  };
  return fmt::format("{} and {} are {:.1f} Å apart", name(a), name(b),
                     length_of(difference(positions[a], positions[b])));
}

ImageOverlap image_overlap(ResidueKind kind, std::span<const AtomLabel> labels,
                           std::span<const Vec3> positions, const Cell& cell) {
  constexpr std::size_t kLeastAtoms = 100, kMostSamples = 100'000, kSeveral = 8, kMostSites = 6;
  const bool of_water = kind == ResidueKind::water;
  const double reach = of_water ? 1.6 : 1.0;  // Å
  std::vector<Vec3> heavy;
  std::size_t last = 0;
  bool is_taken = false;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (i == 0 || !same_name(labels[i].residue_name, labels[i - 1].residue_name))
      is_taken = of_water ? is_water(labels[i]) : is_protein(labels[i]);
    if (!is_taken || labels[i].atomic_number <= kHydrogen) continue;
    // A water's virtual sites may be named like oxygens, as OM is.
    if (of_water && !heavy.empty() && i - last < kMostSites &&
        same_residue(labels[i], labels[last]))
      continue;
    heavy.push_back(positions[i]);
    last = i;
  }
  if (heavy.size() < kLeastAtoms) return {};
  const PeriodicImages images = Periodicity(cell, Boundary::periodic).images(heavy, reach);
  const PointGrid grid(images.positions, reach);
  std::size_t with_images = 0, as_they_stand = 0;
  const std::size_t step = ceil_div(heavy.size(), kMostSamples);
  const Vec3 middle = centre_of(heavy), edges = cell.lengths();
  double spread = 0;
  for (std::size_t i = 0; i < heavy.size(); i += step) {
    spread += distance_squared(heavy[i], middle);
    grid.visit_near(images.positions[i], [&](std::uint32_t j, double /*squared*/) {
      if (j != i) ++(images.shifts[j] == images.shifts[i] ? as_they_stand : with_images);
    });
  }
  const auto samples = static_cast<double>(ceil_div(heavy.size(), step));
  const auto share = [&](std::size_t count) {
    return std::min(1.0, static_cast<double>(count) / samples);
  };
  // Atoms placed at random have 8 times the neighbours within twice the reach. Where two liquids
  // are laid over each other, only half of the pairs can overlap, and elsewhere none.
  const bool is_overlaid =
      as_they_stand >= kSeveral &&
      16 * as_they_stand < neighbours_within(2 * reach, images.positions, heavy.size(), step);
  const double in_place = is_overlaid ? share(as_they_stand) : 0;
  if (10 * as_they_stand > with_images) return {.in_place = in_place};
  // The mean square distance from the middle of a full cell is a twelfth of this.
  const bool is_compact = spread / samples < dot(edges, edges) / 8;
  return {share(with_images), is_compact && with_images >= kSeveral, in_place};
}

SplitDetector::SplitDetector(const Structure& structure, std::span<const std::uint32_t> considered)
    : labels_(structure.labels()) {
  const std::vector<bool> wanted = mask_of(considered, structure.size());
  if (!labels_.empty() && structure.has_listed_bonds()) {
    const Molecules& molecules = structure.molecules();
    const std::vector<bool> watched =
        mask_of(molecules.holding(considered), molecules.atoms.size());
    for (const Bond& bond : structure.bonds()) {
      if (watched[molecules.of_atom[bond[0]]]) links_.push_back({bond, kBrokenBond});
    }
  }
  for (Residue residue; residue.begin < labels_.size(); residue.begin = residue.end) {
    residue.end = listed_residue_end(labels_, residue.begin);
    const auto end = wanted.begin() + residue.end;
    if (residue.end - residue.begin > 1 &&
        std::find(wanted.begin() + residue.begin, end, true) != end)
      residues_.push_back(residue);
  }

  std::optional<Residue> previous;
  for (const Residue& residue : residues_) {
    if (!is_protein(labels_[residue.begin]) && !is_nucleic(labels_[residue.begin])) continue;
    extend_chains(previous, residue, structure.positions());
    previous = residue;
  }
  // A free amino acid or nucleotide drifts through the cell as the solvent does.
  std::erase_if(chains_, [](const Indices& chain) { return chain.size() < 2; });
  std::ranges::stable_sort(chains_, std::greater(),
                           [](const Indices& chain) { return chain.size(); });
}

void SplitDetector::extend_chains(const std::optional<Residue>& previous, const Residue& residue,
                                  std::span<const Vec3> positions) {
  const auto find =
      [&](const Residue& in,
          std::initializer_list<std::string_view> names) -> std::optional<std::uint32_t> {
    for (std::uint32_t i = in.begin; i < in.end; ++i) {
      if (std::find(names.begin(), names.end(), labels_[i].name.view()) != names.end()) return i;
    }
    return std::nullopt;
  };
  bool continues = false;
  if (previous) {
    // Amber and GROMACS number residues across chains, so only terminal atoms mark a chain's end.
    const AtomLabel &before = labels_[previous->begin], &label = labels_[residue.begin];
    const bool protein = is_protein(label);
    const bool ended = find(*previous, {"OXT", "OT1", "OT2", "OC1", "OC2", "H3T", "HO3'"}) ||
                       before.residue_name.view() == "NME" || before.residue_name.view() == "NHE";
    const bool begins = protein ? find(residue, {"H1", "HT1"}).has_value() : !find(residue, {"P"});
    const std::int64_t step = std::int64_t{label.residue} - before.residue;
    continues = same_chain(before, label) && protein == is_protein(before) && !ended && !begins &&
                step >= 0;
    const auto from = protein ? find(*previous, {"C"}) : find(*previous, {"O3'", "O3*"});
    const auto to = find(residue, {protein ? "N" : "P"});
    const bool adjacent = step == 1 || (step == 0 && label.insertion_code != before.insertion_code);
    if (continues && adjacent && from && to) {
      const bool is_bonded = distance_squared(positions[*from], positions[*to]) < kBond * kBond;
      links_.push_back({{*from, *to}, is_bonded ? kBrokenBond : kLongestBreak});
    }
  }
  if (!continues) chains_.emplace_back();
  chains_.back().push_back(residue.begin);
}

std::optional<std::string> SplitDetector::inspect(std::span<const Vec3> positions) const {
  // Wrapping leaves bonds of their usual length or of the cell's, and noise those in between.
  std::size_t stretched = 0;
  std::optional<Bond> longest;
  double most = 0;
  for (const Link& link : links_) {
    const double squared = distance_squared(positions[link.atoms[0]], positions[link.atoms[1]]);
    if (squared > kStretched * kStretched && squared < kBrokenBond * kBrokenBond) ++stretched;
    if (squared <= std::max(most, link.longest * link.longest)) continue;
    most = squared;
    longest = link.atoms;
  }
  if (20 * stretched > links_.size() && most < kLongestBreak * kLongestBreak) return std::nullopt;
  if (longest) return describe_pair(labels_, positions, (*longest)[0], (*longest)[1]);

  for (const Residue& residue : residues_) {
    const auto atoms = positions.subspan(residue.begin, residue.end - residue.begin);
    if (!has_long_step(atoms)) continue;
    const auto ends = ends_across_gap(atoms);
    const AtomLabel& first = labels_[residue.begin];
    if (ends && (is_protein(first) || is_nucleic(first) || is_water(first) ||
                 has_lone_hydrogen(labels_.subspan(residue.begin, atoms.size()), atoms))) {
      return describe_pair(labels_, positions, residue.begin + ends->first,
                           residue.begin + ends->second);
    }
  }
  return std::nullopt;
}

std::vector<double> SplitDetector::chain_distances(std::span<const Vec3> positions) const {
  std::vector<double> distances;
  const Vec3 origin = chains_.empty() ? Vec3{} : centre(positions, chains_[0]);
  distances.reserve(chains_.size());
  for (const Indices& chain : chains_)
    distances.push_back(length_of(difference(centre(positions, chain), origin)));
  return distances;
}

std::optional<std::string> SplitDetector::jump(std::span<const double> before,
                                               std::span<const double> now) const {
  for (std::size_t i = 0; i < std::min(before.size(), now.size()); ++i) {
    if (std::abs(now[i] - before[i]) <= kLongestDrift) continue;
    return fmt::format(
        "the chain that starts at {} jumped from {:.1f} to {:.1f} Å away from the one at {}",
        atom_text(labels_, chains_[i][0]), before[i], now[i], atom_text(labels_, chains_[0][0]));
  }
  return std::nullopt;
}

}  // namespace darkfield
