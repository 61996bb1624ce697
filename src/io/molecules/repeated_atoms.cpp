#include "io/molecules/repeated_atoms.hpp"

#include <bit>
#include <bitset>
#include <map>
#include <tuple>
#include <utility>

#include "base/covalent.hpp"
#include "base/elements.hpp"
#include "base/labels.hpp"
#include "base/point_grid.hpp"
#include "base/readable.hpp"

namespace darkfield {
namespace {

using AtomPair = std::optional<std::array<std::size_t, 2>>;

constexpr double kClash = 1.2;  // Å; atoms of two molecules never come this close

auto residue_key(const AtomLabel& label) {
  return std::tuple(label.residue, label.insertion_code, label.chain.view(), label.segment.view());
}

// Of a protein laid over its own copy, a quarter or more of the atoms clash; of two chains, none.
bool clashes(const PointGrid& grid, std::span<const Vec3> positions) {
  constexpr std::size_t kSamples = 128, kOneIn = 10;
  const std::size_t step = ceil_div(positions.size(), kSamples);
  std::size_t count = 0;
  for (std::size_t i = 0; i < positions.size(); i += step) count += grid.has_near(positions[i]);
  return count >= std::min<std::size_t>(positions.size(), 2) &&
         count * step * kOneIn >= positions.size();
}

// Some files call every carbon C, or every hydrogen of a methyl group HB, so a name counts only if
// it is a heavy atom's, and rare.
AtomPair doubled_in_residue(const Atoms& atoms, std::size_t begin, std::size_t end) {
  constexpr std::size_t kLargestResidue = 300;
  constexpr std::ptrdiff_t kMostLocations = 4;
  constexpr double kShortestBond = 1.0, kAcrossAnAtom = 3.1;  // Å
  const auto labels = std::span(atoms.labels).subspan(begin, end - begin);
  const auto count = [&](const ShortName& name) {
    return std::ranges::count(labels, name, &AtomLabel::name);
  };
  std::bitset<kNameHashes> seen;  // by hash; most names are new, and need no search
  for (std::size_t j = 0; j < labels.size() && labels.size() <= kLargestResidue; ++j) {
    const std::size_t hash = name_hash(labels[j].name);
    if (!seen[hash]) {
      seen[hash] = true;
      continue;
    }
    for (std::size_t i = 0; i < j; ++i) {
      if (!same_name(labels[i].name, labels[j].name)) continue;
      const double squared =
          distance_squared(atoms.positions[begin + i], atoms.positions[begin + j]);
      if (squared > kAcrossAnAtom * kAcrossAnAtom || guess_element(labels[i]) <= kHydrogen)
        continue;
      if (!atoms.charges.empty() && atoms.charges[begin + i] != atoms.charges[begin + j] &&
          labels[i].name.view().size() == 1)
        continue;
      const std::ptrdiff_t copies = count(labels[i].name);
      if (copies > kMostLocations || copies == std::ssize(labels)) break;
      const bool in_side_chain = labels[i].name.view().size() > 1 &&
                                 (count(ShortName("CA")) == 1 || count(ShortName("CB")) == 1);
      if (in_side_chain || squared < kShortestBond * kShortestBond) return {{begin + i, begin + j}};
    }
  }
  return std::nullopt;
}

bool same_atom(const Atoms& atoms, std::size_t i, std::size_t j) {
  const AtomLabel &a = atoms.labels[i], &b = atoms.labels[j];
  return same_residue(a, b) && same_name(a.name, b.name) &&
         same_name(a.residue_name, b.residue_name) &&
         (atoms.charges.empty() || atoms.charges[i] == atoms.charges[j]);
}

// Finds duplicated runs of atoms, by comparing each with the first run that starts with the same
// label.
class RunCopies {
 public:
  explicit RunCopies(const Atoms& atoms) : atoms_(atoms) {}

  void add(std::size_t begin, std::size_t end) {
    constexpr std::size_t kCompared = 8;
    if (end - begin < 2) return;
    const AtomLabel& label = atoms_.labels[begin];
    const auto [found, is_new] = firsts_.try_emplace(
        {residue_key(label), label.residue_name.view(), label.name.view()}, First{begin, end});
    First& first = found->second;
    if (is_new) return;
    const std::size_t shared = std::min(end - begin, first.end - first.begin);
    bool named = false;
    for (std::size_t k = 0; k < std::min(shared, kCompared); ++k) {
      if (!same_atom(atoms_, first.begin + k, begin + k)) return;
      const AtomLabel& next = atoms_.labels[begin + k];
      named = named || !same_name(next.name, label.name) || next.residue != label.residue;
    }
    if (!named) return;
    const std::span positions(atoms_.positions);
    if (!first.grid)
      first.grid.emplace(positions.subspan(first.begin, first.end - first.begin), kClash);
    ++first.copies;
    if (!clashes(*first.grid, positions.subspan(begin, shared))) return;
    if (first.clashing_atoms == 0) first.clash = begin;
    first.clashing_atoms += shared;
  }

  // Among thousands of small molecules, such as waters placed at random, one may clash by chance.
  AtomPair result() const {
    for (const auto& [key, first] : firsts_) {
      if (first.clashing_atoms > 0 && 4 * first.clashing_atoms >= first.copies)
        return {{first.begin, first.clash}};
    }
    return std::nullopt;
  }

 private:
  struct First {
    std::size_t begin, end;
    std::optional<PointGrid> grid = {};
    std::size_t copies = 0, clashing_atoms = 0, clash = 0;
  };
  using Key = std::tuple<decltype(residue_key({})), std::string_view, std::string_view>;

  const Atoms& atoms_;
  std::map<Key, First> firsts_;
};

}  // namespace

std::vector<std::uint32_t> first_locations(const std::string& file,
                                           std::span<const AtomLabel> labels,
                                           std::string_view locations, Observer& observer) {
  // A letter may also be the end of a long name, so some atom must be there twice.
  struct Residue {
    char first;
    std::map<std::string_view, char> letters = {};
    bool doubled = false;
  };
  std::map<decltype(residue_key({})), Residue> residues;
  for (std::size_t i = 0; i < locations.size(); ++i) {
    if (locations[i] == ' ') continue;
    Residue& residue =
        residues.try_emplace(residue_key(labels[i]), Residue{locations[i]}).first->second;
    const auto known = residue.letters.try_emplace(labels[i].name.view(), locations[i]).first;
    residue.doubled = residue.doubled || known->second != locations[i];
  }
  if (residues.empty()) return {};
  std::vector<std::uint32_t> kept;
  std::string example;
  for (std::uint32_t i = 0; i < labels.size(); ++i) {
    const Residue* residue = locations[i] == ' ' ? nullptr : &residues.at(residue_key(labels[i]));
    if (residue == nullptr || !residue->doubled || residue->first == locations[i]) {
      kept.push_back(i);
    } else if (example.empty()) {
      example = atom_text(labels, i);
    }
  }
  if (example.empty()) return {};
  observer.warn(fmt::format(
      "{}: using the first alternate location of each residue, which leaves out {}, from {}", file,
      counted(labels.size() - kept.size(), "atom"), example));
  return kept;
}

std::string locations_in_residue_names(std::span<const AtomLabel> labels) {
  std::string locations;
  const AtomLabel* lettered = nullptr;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const auto name = std::bit_cast<std::array<char, sizeof(ShortName)>>(labels[i].residue_name);
    if (name[3] == '\0' || name[4] != '\0' || name[0] < 'A' || name[0] > 'D') continue;
    // CALA and DOPC are residue names, so C and D count only after an earlier letter in the
    // residue.
    if (name[0] > 'B' && (lettered == nullptr || !same_residue(*lettered, labels[i]))) continue;
    locations.resize(labels.size(), ' ');
    locations[i] = name[0];
    lettered = &labels[i];
  }
  return locations;
}

bool positions_overlap(std::span<const Vec3> a, std::span<const Vec3> b) {
  return clashes(PointGrid(a, kClash), b);
}

bool positions_touch(std::span<const Vec3> a, std::span<const Vec3> b) {
  constexpr double kContact = 5;  // Å
  const PointGrid grid(a, kContact);
  return std::ranges::any_of(b, [&](const Vec3& position) { return grid.has_near(position); });
}

// Counts the atoms that are close to an image of another, but not to that atom itself. An overlap
// of 1 Å brings about one atom in a hundred so close to another.
bool overlaps_its_images(std::span<const Vec3> positions, const Cell& cell) {
  constexpr double kClose = 0.8;        // Å
  constexpr std::size_t kOwnSites = 4;  // a virtual site may be wrapped apart from its atom
  const PeriodicImages images(positions, cell.reduced(), 3, kClose);
  const PointGrid grid(images.positions, kClose);
  std::size_t clashes = 0;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    bool clashed = false;
    grid.visit_near(images.positions[i], [&](std::uint32_t image, double /*squared*/) {
      const std::size_t j = images.origins[image];
      clashed = clashed || (j > i + kOwnSites && distance_squared(positions[i], positions[j]) > 1);
    });
    clashes += clashed ? 1 : 0;
  }
  return clashes > 2 + positions.size() / 2000;
}

AtomPair repeated_atom(const Atoms& atoms, std::span<const std::size_t> starts) {
  const std::span labels(atoms.labels);
  RunCopies copies(atoms);
  std::size_t run = 0, residue = 0;
  auto next_start = starts.begin() + 1;
  for (std::size_t i = 1; i <= labels.size(); ++i) {
    const bool new_file = i == *next_start;
    if (new_file) ++next_start;
    if (new_file || labels[i].residue < labels[i - 1].residue || same_atom(atoms, run, i))
      copies.add(std::exchange(run, i), i);
    if (!new_file && same_residue(labels[residue], labels[i])) continue;
    if (const AtomPair pair = doubled_in_residue(atoms, std::exchange(residue, i), i)) return pair;
  }
  return copies.result();
}

}  // namespace darkfield
