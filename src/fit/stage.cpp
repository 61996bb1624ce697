#include "fit/stage.hpp"

#include <numeric>
#include <set>

namespace darkfield {

AtomGroup Species::charges() const {
  AtomGroup all(size());
  std::iota(all.begin(), all.end(), first);
  return all;
}

FitStage::Problem FitStage::problem(std::span<const Species> molecules, StartingCharges start,
                                    Observer& observer) const {
  if (starts_from_zero) std::ranges::fill(start, 0.0);
  for (const AtomGroup& group : averaged) {
    double sum = 0;
    for (const std::size_t i : group) sum += start[i].value_or(0);
    for (const std::size_t i : group) start[i] = sum / static_cast<double>(group.size());
  }

  Problem made{ConstraintSet(start.size()), {{}, width}};
  for (const Constraint& constraint : required) made.constraints.add(constraint);
  for (const auto& [charge, name] : held) {
    // Charges from a file have few decimals, so their sums are a little off.
    constexpr double kRoundingOfFiles = 2e-5;
    if (const std::optional<double>& value = start[charge]) {
      made.constraints.add({{{charge, 1}}, *value, name, kRoundingOfFiles});
    } else if (!made.constraints.fixed_value(charge)) {
      fail("{} has no charge to keep; give it as frozen={}:CHARGE, or in a file with initial=",
           name, charge + 1);
    }
  }
  std::set<std::string> warned;
  for (const Constraint& constraint : preferred) {
    // Without a name, so that no tie is given as the reason for dropping another.
    const auto others = made.constraints.try_add({constraint.terms, constraint.value, ""});
    if (!others || !warned.insert(constraint.name).second) continue;
    observer.warn(fmt::format("{} are left unequal, to keep {}", constraint.name, *others));
  }

  for (const Species& species : molecules) {
    for (const std::uint8_t element : species.elements) {
      const bool free = hydrogens_free && element == kHydrogen;
      made.restraint.strengths.push_back(free ? 0 : strength * double(species.conformers));
    }
  }
  for (std::size_t i = 0; harmonic && i < start.size(); ++i)
    made.restraint.targets.push_back(start[i].value_or(0));
  return made;
}

}  // namespace darkfield
