#include "molecule/wrapping.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <functional>
#include <initializer_list>

#include "base/labels.hpp"
#include "molecule/residues.hpp"

namespace darkfield {
namespace {

// All in Å.
constexpr double kBond = 2.5;         // the longest bond, and the slack in matching a cell
constexpr double kGap = 10;           // atoms this far apart are not neighbours
constexpr double kLongestBreak = 25;  // that a few missing residues can leave in a chain
constexpr double kLongestDrift = 20;  // between two chains from one frame to the next

// Whether `step` is a lattice translation, within `slack`. Only the edges' lengths are used, so in
// a skewed cell only a single edge is recognised.
bool is_cell_move(const Vec3& step, const Vec3& cell, double slack) {
  if (length_of(step) < 2 * slack) return false;
  Vec3 rest;
  for (int a = 0; a < 3; ++a) {
    if (std::abs(length_of(step) - cell[a]) < slack) return true;
    rest[a] = std::remainder(step[a], cell[a]);
  }
  return length_of(rest) < slack;
}

std::string describe_pair(std::span<const AtomLabel> labels, std::span<const Vec3> positions,
                          std::size_t a, std::size_t b) {
  return fmt::format("{} and {} are {:.1f} Å apart", atom_text(labels, a), atom_text(labels, b),
                     length_of(difference(positions[a], positions[b])));
}

bool same_chain(const AtomLabel& a, const AtomLabel& b) {
  return a.chain == b.chain && a.segment == b.segment;
}

// Copies of a molecule may share a residue number; the first atom's name then comes again.
bool continues_residue(const AtomLabel& first, const AtomLabel& label) {
  return same_residue(first, label) && label.residue_name == first.residue_name &&
         label.name != first.name;
}

// A cheap filter that clears nearly every residue: is any atom far from the one before?
bool has_long_step(std::span<const Vec3> atoms) {
  double x = 0, y = 0, z = 0;
  for (std::size_t i = 1; i < atoms.size(); ++i) {
    x = std::max(x, std::abs(atoms[i][0] - atoms[i - 1][0]));
    y = std::max(y, std::abs(atoms[i][1] - atoms[i - 1][1]));
    z = std::max(z, std::abs(atoms[i][2] - atoms[i - 1][2]));
  }
  return std::max({x, y, z}) > kGap;
}

// A long molecule may list distant atoms one after another, but only a split one leaves an empty
// slab between its ends. Returns the atoms at those ends.
std::optional<std::pair<std::size_t, std::size_t>> ends_across_gap(std::span<const Vec3> atoms,
                                                                   double least_extent) {
  for (int a = 0; a < 3; ++a) {
    const auto [low, high] = std::minmax_element(
        atoms.begin(), atoms.end(), [&](const Vec3& p, const Vec3& q) { return p[a] < q[a]; });
    const double extent = (*high)[a] - (*low)[a];
    if (extent < least_extent) continue;
    const double slabs_per_angstrom = std::min(3 / kGap, 63 / extent);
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

// Ions that share one residue are not a molecule.
bool has_bond(std::span<const Vec3> atoms) {
  return std::adjacent_find(atoms.begin(), atoms.end(), [](const Vec3& a, const Vec3& b) {
           return distance_squared(a, b) < kBond * kBond;
         }) != atoms.end();
}

// An even sample of the markers is enough to follow a chain.
Vec3 centre(std::span<const Vec3> positions, std::span<const std::uint32_t> markers) {
  const std::size_t step = ceil_div(markers.size(), 64);
  const auto count = static_cast<double>(ceil_div(markers.size(), step));
  Vec3 sum{};
  for (std::size_t i = 0; i < markers.size(); i += step) sum = moved(sum, positions[markers[i]], 1);
  return {sum[0] / count, sum[1] / count, sum[2] / count};
}

}  // namespace

SplitDetector::SplitDetector(const Atoms& atoms, std::span<const std::uint32_t> considered) {
  const std::vector<AtomLabel>& labels = atoms.labels;
  std::vector<bool> wanted(atoms.size());
  for (const std::uint32_t i : considered) wanted[i] = true;
  for (Residue residue; residue.begin < labels.size(); residue.begin = residue.end) {
    const AtomLabel& first = labels[residue.begin];
    bool watched = false;
    do {
      watched = watched || wanted[residue.end];
      ++residue.end;
    } while (residue.end < labels.size() && continues_residue(first, labels[residue.end]));
    if (watched && residue.end - residue.begin > 1 && !is_water(first))
      residues_.push_back(residue);
  }
  if (residues_.empty()) return;
  labels_.assign(labels.begin(), labels.begin() + residues_.back().end);

  std::optional<Residue> previous;
  for (const Residue& residue : residues_) {
    if (!is_protein(labels_[residue.begin]) && !is_nucleic(labels_[residue.begin])) continue;
    extend_chains(previous, residue);
    previous = residue;
  }
  // A free amino acid or nucleotide drifts through the cell as the solvent does.
  std::erase_if(chains_, [](const Chain& chain) { return chain.markers.size() < 2; });
  std::ranges::stable_sort(chains_, std::greater(),
                           [](const Chain& c) { return c.markers.size(); });
}

void SplitDetector::extend_chains(const std::optional<Residue>& previous, const Residue& residue) {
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
    if (continues && adjacent && from && to) links_.push_back({*from, *to});
  }
  if (!continues) chains_.emplace_back();
  chains_.back().markers.push_back(residue.begin);
}

std::optional<std::string> SplitDetector::split_residue(std::span<const Vec3> positions,
                                                        const std::optional<Vec3>& cell) const {
  const double least_extent = cell ? std::max(kGap, std::ranges::min(*cell) / 2) : kGap;
  for (const Residue& residue : residues_) {
    const auto atoms = positions.subspan(residue.begin, residue.end - residue.begin);
    if (!has_long_step(atoms)) continue;
    const auto ends = ends_across_gap(atoms, least_extent);
    if (ends && (has_bond(atoms) || is_protein(labels_[residue.begin]))) {
      return describe_pair(labels_, positions, residue.begin + ends->first,
                           residue.begin + ends->second);
    }
  }
  return std::nullopt;
}

std::optional<std::string> SplitDetector::broken_link(std::span<const Vec3> positions,
                                                      const std::optional<Vec3>& cell) {
  for (Link& link : links_) {
    const Vec3 step = difference(positions[link.from], positions[link.to]);
    const double squared = distance_squared(step, {});
    if (squared < kBond * kBond) link.seen_bonded = true;
    if (squared < kGap * kGap) continue;
    if (link.seen_bonded ||
        (cell ? is_cell_move(step, *cell, kBond) : length_of(step) > kLongestBreak)) {
      return describe_pair(labels_, positions, link.from, link.to);
    }
  }
  return std::nullopt;
}

std::optional<std::string> SplitDetector::jumped_chain(std::span<const Vec3> positions,
                                                       const std::optional<Vec3>& cell) {
  if (chains_.size() < 2) return std::nullopt;
  const Vec3 origin = centre(positions, chains_[0].markers);
  std::optional<std::string> found;
  for (Chain& chain : std::span(chains_).subspan(1)) {
    const Vec3 offset = difference(centre(positions, chain.markers), origin);
    const Vec3 before = chain.offset.value_or(offset);
    chain.offset = offset;
    // A complex that rotates rigidly moves its chains too, but keeps their distance.
    const double drift = std::abs(length_of(offset) - length_of(before));
    const bool jumped = cell ? drift > kBond && is_cell_move(difference(offset, before), *cell,
                                                             std::ranges::min(*cell) / 5)
                             : drift > kLongestDrift;
    if (jumped && !found) {
      found = fmt::format(
          "the chain that starts at {} jumped from {:.1f} to {:.1f} Å away from the one at {}",
          atom_text(labels_, chain.markers[0]), length_of(before), length_of(offset),
          atom_text(labels_, chains_[0].markers[0]));
    }
  }
  return found;
}

std::optional<std::string> SplitDetector::inspect(std::span<const Vec3> positions,
                                                  const std::optional<Vec3>& cell) {
  std::optional<std::string> jump = jumped_chain(positions, cell);
  if (auto found = split_residue(positions, cell)) return found;
  if (auto found = broken_link(positions, cell)) return found;
  return jump;
}

}  // namespace darkfield
