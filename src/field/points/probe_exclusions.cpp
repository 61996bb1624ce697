#include "field/points/probe_exclusions.hpp"

#include <algorithm>
#include <iterator>

#include "field/points/riders.hpp"

namespace darkfield {
namespace {

Exclusions united_sets(const Exclusions& some, const Exclusions& others) {
  Exclusions both;
  for (std::uint32_t target = 0; target < some.set_of.size(); ++target) {
    std::ranges::set_union(some.of(target), others.of(target), std::back_inserter(both.members));
    both.set_of.push_back(target);
    both.starts.push_back(both.members.size());
  }
  return both;
}

// Whether each bond's residue is a part of the system that has an environment. A file without
// residues has whole molecules in their place, which may be proteins or frameworks.
bool are_small_parts(const Exclusions& residues, const Riders& bonds, std::size_t atoms) {
  constexpr std::size_t kLargestLigand = 150;  // atoms
  for (std::size_t i = 0; i < residues.set_of.size(); ++i) {
    const std::size_t size = residues.of(i).size();
    if (size == atoms || (size > kLargestLigand && !bonds.has_named_residue(i))) return false;
  }
  return true;
}

}  // namespace

ProbeExclusions::ProbeExclusions(const Options& options, const Field& field) : where_(field.where) {
  const AtomsValue& source = field.source;
  const bool is_named = !source.atoms.labels.empty();
  if (const std::size_t choice = options.choice("exclude"); choice > 0) {
    what_ = static_cast<Exclude>(choice - 1);
  } else if (!has_bonds(where_) || !is_named) {
    what_ = Exclude::none;
  }
  if (what_ == Exclude::none && !has_bonds(where_)) return;
  const Place& place = options.place("exclude");
  if (where_.targets.grid) {
    place.fail("exclude is for targets on atoms; leave atoms out of a map with select=");
  }
  if (!is_named && what_ != Exclude::none)
    place.fail("exclude needs bonds or residues, and {} has neither", source.title);

  const std::vector<Bond> carriers =
      where_.riders != nullptr ? where_.riders->carriers() : std::vector<Bond>();
  sets_ = source.exclusions(what_.value_or(Exclude::bonded), carriers);
  if (!what_) {
    const Exclusions residues = source.exclusions(Exclude::residue, carriers);
    if (are_small_parts(residues, *where_.riders, source.atoms.size())) {
      sets_ = united_sets(residues, *sets_);
    } else {
      what_ = Exclude::bonded;
    }
  }
  if (where_.on_atoms || where_.riders != nullptr) return;
  set_of_atom_.swap(sets_->set_of);
  sets_->starts.push_back(sets_->members.size());
}

void ProbeExclusions::assign(const Probes& probes) {
  if (!sets_ || set_of_atom_.empty()) return;
  const auto empty_set = static_cast<std::uint32_t>(sets_->starts.size() - 2);
  sets_->set_of.assign(where_.targets.count(), empty_set);
  for (std::size_t i = 0; i < probes.atom_count(); ++i)
    sets_->set_of[probes.match(i).point] = set_of_atom_[probes.match(i).atom];
}

void ProbeExclusions::describe(Report& report) const {
  if (!sets_) return;
  constexpr std::array kNames{"none", "bonded", "residue", "molecule"};
  constexpr std::array kTexts{"own two atoms", "neighbours up to three bonds away", "own residue",
                              "own molecule"};
  const auto index = static_cast<std::size_t>(what_.value_or(Exclude::none));
  report.json["exclude"] = what_ ? kNames[index] : "auto";
  report.lines.push_back(
      {"excluded", fmt::format("each {}'s {}", has_bonds(where_) ? "bond" : "atom",
                               what_ ? kTexts[index]
                                     : "own residue, and its neighbours up to three bonds away")});
}

}  // namespace darkfield
