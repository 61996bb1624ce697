#include "io/molecules/atom_order.hpp"

#include <cmath>

#include "base/cell.hpp"
#include "base/elements.hpp"
#include "base/labels.hpp"
#include "base/point_grid.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace darkfield {
namespace {

// Reorders `values`, which must not be empty.
double quantile(std::vector<double>& values, double share) {
  const auto at = values.begin() + static_cast<std::ptrdiff_t>(share * (values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

[[noreturn]] void fail_in_nanometres(const std::string& file, double distance) {
  fail(
      "{}: neighbouring atoms are about {:.2f} apart, so the coordinates seem to be in nm; they "
      "must be in Å, so multiply them by 10",
      file, distance);
}

// Names for one atom differ between programs (HN and H, OT1 and OXT), so elements are compared. A
// file's own element may be a poor guess too, so it is enough if what the name suggests agrees.
bool may_be_same_element(const AtomLabel& a, const AtomLabel& b) {
  if (a.name == b.name || upper(a.name.view()) == upper(b.name.view())) return true;
  // The last candidate is for ions, such as CA for CHARMM's CAL.
  const auto elements = [](const AtomLabel& label) {
    return std::array{guess_element(label), label.atomic_number,
                      element_from_symbol(label.name.view())};
  };
  const auto first = elements(a), second = elements(b);
  const auto in_second = [&](std::uint8_t element) {
    return element != 0 && std::ranges::count(second, element) > 0;
  };
  return first[0] == 0 || second[0] == 0 || std::ranges::any_of(first, in_second);
}

// Whether atom `i` has swapped names with an atom of its residue that has another charge.
bool has_traded_names(const Atoms& topology, std::span<const AtomLabel> labels, std::size_t i) {
  constexpr std::size_t kNearby = 100;
  const std::span own(topology.labels);
  if (own[i].name == labels[i].name) return false;
  bool theirs_here = false, ours_there = false;
  for (std::size_t j = i - std::min(i, kNearby); j < std::min(i + kNearby, own.size()); ++j) {
    if (!same_residue(own[i], own[j])) continue;
    theirs_here = theirs_here ||
                  (own[j].name == labels[i].name && topology.charges[j] != topology.charges[i]);
    ours_there = ours_there || labels[j].name == own[i].name;
  }
  return theirs_here && ours_there;
}

}  // namespace

void refuse_nanometres(const std::string& file, std::span<const AtomLabel> labels,
                       std::span<const Vec3> positions) {
  constexpr std::size_t kLookedAt = 1000, kFewestSteps = 6;
  std::vector<double> steps;
  bool mixed = false;
  for (std::size_t i = 2; i < std::min({labels.size(), positions.size(), kLookedAt}); ++i) {
    const std::uint8_t element = guess_element(labels[i]), before = guess_element(labels[i - 1]);
    if (!same_residue(labels[i - 2], labels[i]) || !is_nonmetal(element) || !is_nonmetal(before))
      continue;
    mixed = mixed || element != before;
    steps.push_back(std::sqrt(distance_squared(positions[i - 1], positions[i])));
  }
  if (!mixed || steps.size() < kFewestSteps) return;
  if (quantile(steps, 0.1) > 0.08 && quantile(steps, 0.75) < 0.6)
    fail_in_nanometres(file, quantile(steps, 0.25));
}

// Only bonds within a residue count: a chain with a gap has a long bond between two.
OrderCheck::OrderCheck(std::string file, Topology& topology) : file_(std::move(file)) {
  const std::span labels(topology.labels);
  std::vector<std::uint8_t> elements;
  elements.reserve(labels.size());
  for (const AtomLabel& label : labels) {
    const bool stated = label.atomic_number != 0 || topology.has_masses;
    const std::uint8_t element = stated ? label.atomic_number : guess_element(label);
    elements.push_back(is_nonmetal(element) ? element : 0);
  }
  const std::span own(topology.positions);
  const bool found = topology.bonds.empty() && !own.empty();
  if (found) topology.bonds = bonds_by_distance(elements, own);
  topology.are_bonds_inferred |= found;
  may_be_beads_ = own.empty() && std::ranges::count(elements, kHydrogen) == 0;

  std::size_t odd = 0;
  for (const auto& [a, b] : topology.bonds) {
    if (elements[a] == 0 || elements[b] == 0 ||
        (elements[a] == kHydrogen && elements[b] == kHydrogen))
      continue;
    const double usual = usual_bond_length(elements[a], elements[b]);
    const double length = own.empty() ? usual : std::sqrt(distance_squared(own[a], own[b]));
    if (length < 0.75 * usual || length > 1.15 * usual) {
      ++odd;
    } else if (same_residue(labels[a], labels[b])) {
      lengths_.push_back({{a, b}, static_cast<float>(length)});
    }
  }
  std::vector<bool> bonded(labels.size());
  for (const Length& known : lengths_) bonded[known.bond[0]] = bonded[known.bond[1]] = true;
  // A virtual site makes its parent atom fail is_a_structure too, hence the factor of 2.
  unbonded_share_ =
      2.0 * std::ranges::count(bonded, false) / std::max<std::size_t>(labels.size(), 1);
  if (!found) return;
  // A clash may be mistaken for a bond. Among random points, half of the close pairs have an odd
  // length.
  tolerated_ += odd / 4;
  const auto candidates = elements.size() - std::ranges::count(elements, 0);
  if (8 * odd > lengths_.size() || 3 * lengths_.size() < candidates) lengths_.clear();
}

void OrderCheck::refuse(const std::string& file, const std::string& sign) const {
  fail(
      "{} does not list the atoms of {} in the same order: {}; give the topology that it was "
      "written with, or set check_order=0 if the order is right",
      file, file_, sign);
}

void OrderCheck::check_labels(const Atoms& topology, const std::string& file,
                              std::span<const AtomLabel> labels) const {
  for (std::size_t i = 0; i < std::min(labels.size(), topology.labels.size()); ++i) {
    // Programs number a ligand's atoms each in their own way, so bonds outrank names.
    if (may_be_same_element(topology.labels[i], labels[i]) &&
        !(lengths_.empty() && has_traded_names(topology, labels, i))) {
      continue;
    }
    refuse(file, fmt::format("its atom {} is {}, not {}", i + 1, label_text(labels[i]),
                             label_text(topology.labels[i])));
  }
}

struct OrderCheck::Survey {
  NearestImage image{{}, Boundary::open};
  double longest_image = 0;    // Å
  double wrapped = 0;          // Å; a longer bond may span a cell that is unknown or was rotated
  std::size_t spanning = 0;    // how many are that long
  std::vector<double> errors;  // of the others, in Å

  // By the nearest image, where that may be a bond. Any two atoms are near in a small cell.
  double length(std::span<const Vec3> positions, const Bond& bond) const {
    const Vec3 offset = difference(positions[bond[0]], positions[bond[1]]);
    const double nearest = length_of(image(offset));
    return nearest < longest_image ? nearest : length_of(offset);
  }

  // Noise of 0.5 Å on each coordinate stays below the first limit. Wrapping each atom into a cell
  // of 10 Å splits a sixth of the bonds.
  bool most_are_broken() {
    constexpr std::size_t kMany = 50;
    const std::size_t count = spanning + errors.size();
    return (errors.size() > 2 && quantile(errors, 0.5) > 0.6) ||
           (count >= kMany && 3 * spanning > count);
  }
};

OrderCheck::Survey OrderCheck::survey(const Frame& frame, std::size_t step) const {
  // A skewed cell has lattice vectors shorter than its edges.
  Survey found;
  found.wrapped = frame.cell ? 0.7 * std::ranges::min(frame.cell->lengths()) - 2 : 10;
  found.longest_image = may_be_beads_ ? 7 : 3;
  if (frame.cell) found.image = NearestImage(*frame.cell);
  std::size_t bead_like = 0;
  for (std::size_t i = 0; i < lengths_.size(); i += step) {
    const double length = found.length(frame.positions, lengths_[i].bond);
    if (length > std::max(found.wrapped, lengths_[i].usual + 0.45)) {
      ++found.spanning;
    } else {
      found.errors.push_back(std::abs(length - lengths_[i].usual));
      bead_like += length > 2 && length < 7;
    }
  }
  if (may_be_beads_ && 10 * bead_like > 9 * found.errors.size()) return {};
  return found;
}

// Swapping two distant atoms leaves bonds as long as periodic wrapping does, but each atom then
// lies at a bond's length from the other's partner.
std::optional<Bond> OrderCheck::traded_atoms(std::span<const Length> spanning,
                                             std::span<const Vec3> positions) const {
  constexpr std::size_t kMostCompared = 64;
  const auto fits = [&](std::uint32_t atom, std::uint32_t partner, double usual) {
    const auto is_theirs = [&](const Length& known) {
      return known.bond == Bond{atom, partner} || known.bond == Bond{partner, atom};
    };
    const double length = std::sqrt(distance_squared(positions[atom], positions[partner]));
    return std::abs(length - usual) < 0.12 && std::ranges::none_of(lengths_, is_theirs);
  };
  for (std::size_t i = 0; i < spanning.size() && spanning.size() <= kMostCompared; ++i) {
    const Length& one = spanning[i];
    for (const Length& other : spanning.first(i)) {
      for (const int end : {0, 1}) {
        for (const int own : {0, 1}) {
          if (fits(other.bond[end], one.bond[1 - own], one.usual) &&
              fits(one.bond[own], other.bond[1 - end], other.usual)) {
            return Bond{one.bond[own], other.bond[end]};
          }
        }
      }
    }
  }
  return std::nullopt;
}

// A wrong order only permutes the atoms of a real structure, in which nearly every atom has a
// neighbour at a bond's length and none much nearer. Noisy or synthetic points fail this test.
bool OrderCheck::is_a_structure(const Frame& frame) const {
  constexpr double kOverlap = 0.6, kLongest = 2.1;  // Å
  constexpr double kMostOdd = 0.07;
  const PointGrid grid(frame.positions, kLongest);
  std::size_t odd = 0, looked_at = 0;
  const std::size_t step = (frame.positions.size() / 2048) | 1;
  for (std::size_t atom = 0; atom < frame.positions.size(); atom += step) {
    double nearest = Box::kInfinity;
    grid.visit_near(frame.positions[atom], [&](std::uint32_t other, double squared) {
      if (other != atom) nearest = std::min(nearest, squared);
    });
    ++looked_at;
    odd += nearest < kOverlap * kOverlap || std::isinf(nearest);
  }
  // Ions and virtual sites count as odd in any order.
  return odd <= (kMostOdd + unbonded_share_) * looked_at;
}

void OrderCheck::check_bonds(std::span<const AtomLabel> labels, const std::string& file,
                             const Frame& frame) const {
  Survey found = survey(frame, 1);
  if (found.errors.empty() && found.spanning == 0) return;
  const bool most = found.most_are_broken();
  // In a simulation no bond grows by 0.45 Å; a water's H to H is 0.55 Å longer than its bonds. The
  // lower quartile of the errors gives the noise in coordinates that are less exact.
  const double noise = most || found.errors.empty() ? 0 : quantile(found.errors, 0.25) / 0.32;
  const double slack = std::clamp(6 * noise, 0.45, 4.0);
  std::size_t broken = 0, shrunk = 0, in_bohr = 0;
  std::string example;
  std::vector<Length> spanning;
  for (const auto& [bond, usual] : lengths_) {
    const auto& [a, b] = bond;
    const double length = found.length(frame.positions, bond);
    shrunk += length > 0.07 * usual && length < 0.13 * usual;
    in_bohr += std::abs(length * kBohr - usual) < 0.1 * usual;
    if (length > std::max(found.wrapped, usual + slack)) spanning.push_back({bond, usual});
    if (length <= usual + slack || (length > found.wrapped && !most) || broken++ > 0) continue;
    example = fmt::format(", such as {:.1f} Å from {} to {}", length, atom_text(labels, a),
                          atom_text(labels, b));
  }
  if (2 * shrunk > lengths_.size()) fail_in_nanometres(file, 0.1 * lengths_[0].usual);
  if (most && 4 * in_bohr > 3 * lengths_.size())
    fail(
        "{}: bonds are 1.89 times too long, so the coordinates seem to be in Bohr; they must be in "
        "Å",
        file);
  if (!most && broken <= tolerated_) {
    const auto traded = traded_atoms(spanning, frame.positions);
    if (!traded) return;
    refuse(file, fmt::format("the bonds of {} and {} are crossed", atom_text(labels, (*traded)[0]),
                             atom_text(labels, (*traded)[1])));
  }
  if (!is_a_structure(frame)) return;
  refuse(file, fmt::format("{} of {} have an impossible length{}",
                           broken > 0 ? readable_count(broken) : "most",
                           counted(lengths_.size(), "bond"), example));
}

void OrderCheck::check_some_bonds(const std::string& file, std::size_t index,
                                  const Frame& frame) const {
  constexpr std::size_t kSamples = 128;
  if (survey(frame, (lengths_.size() / kSamples) | 1).most_are_broken() && is_a_structure(frame))
    refuse(file, fmt::format("in frame {}, most bonds have an impossible length", index));
}

}  // namespace darkfield
