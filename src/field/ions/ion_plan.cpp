#include "field/ions/ion_plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"

namespace darkfield {
namespace {

// The radii are Shannon's for six neighbours.
constexpr std::array<IonSpecies, 6> kSpecies{{{"NA", 1, 1.02F},
                                              {"K", 1, 1.38F},
                                              {"CL", -1, 1.81F},
                                              {"MG", 2, 0.72F},
                                              {"CA", 2, 1.00F},
                                              {"ZN", 2, 0.74F}}};
constexpr const IonSpecies& kSodium = kSpecies[0];
constexpr const IonSpecies& kChloride = kSpecies[2];

// As many as come nearest to neutralising `charge`.
std::size_t neutralising_count(const Options& options, const IonSpecies& species, double charge) {
  const double wanted = -charge / species.charge;
  if (std::abs(charge) >= 0.5 && wanted < 0) {
    fail("{}: {} cannot neutralise a charge of {:+.4g} e; choose another ion, or give count=",
         options.place("ion").text(), species.name, charge);
  }
  // An odd charge leaves half a divalent ion, which rounds down whatever the last digits are.
  return static_cast<std::size_t>(std::max(std::floor(wanted + 0.499), 0.0));
}

// The cation's chloride, on top of what neutralises. Each ion opposes the charge so far while
// there are both kinds left.
std::vector<IonSpecies> salt(const IonSpecies& cation, double formula_units, double charge) {
  const double whole = std::round(charge);
  double cations = formula_units + std::max(std::ceil(-whole / cation.charge), 0.0);
  double anions = cations * cation.charge + whole;
  std::vector<IonSpecies> order;
  for (double net = whole; cations + anions > 0; net += order.back().charge) {
    const bool is_anion = cations == 0 || (anions > 0 && net > 0);
    --(is_anion ? anions : cations);
    order.push_back(is_anion ? kChloride : cation);
  }
  return order;
}

}  // namespace

std::vector<std::string> ion_names() {
  std::vector<std::string> names;
  names.reserve(kSpecies.size());
  for (const IonSpecies& species : kSpecies) names.emplace_back(species.name);
  return names;
}

IonPlan plan_ions(const Options& options, double charge, double litres, Observer& observer) {
  IonPlan plan{charge >= 0.5 ? kChloride : kSodium, {}};
  if (options.given("ion")) plan.named = kSpecies.at(options.choice("ion"));
  if (options.given("concentration")) {
    constexpr double kAvogadro = 6.02214076e23, kMostIons = 1e7;
    const Place& place = options.place("concentration");
    if (options.given("count")) place.fail("give count or concentration, not both");
    if (litres == 0) place.fail("concentration needs a periodic cell; give count= instead");
    const double units = std::round(options.real("concentration") * litres * kAvogadro);
    if (units > kMostIons) place.fail("that is more than {:g} ions", kMostIons);
    plan.order = salt(plan.named.charge > 0 ? plan.named : kSodium, units, charge);
  } else if (options.given("count")) {
    plan.order.resize(options.integer("count"), plan.named);
    return plan;
  } else {
    plan.order.resize(neutralising_count(options, plan.named, charge), plan.named);
  }
  for (const IonSpecies& ion : plan.order) charge += ion.charge;
  if (std::abs(charge) > 0.01) {
    observer.warn(fmt::format("{} will leave a charge of {:+.4g} e",
                              ions_text(plan.order, plan.named), charge));
  }
  return plan;
}

std::string ions_text(std::span<const IonSpecies> ions, const IonSpecies& named) {
  std::vector<std::string> parts;
  for (const bool positive : {true, false}) {
    const auto has_sign = [&](const IonSpecies& ion) { return (ion.charge > 0) == positive; };
    if (const auto first = std::ranges::find_if(ions, has_sign); first != ions.end())
      parts.push_back(fmt::format("{} {}", std::ranges::count_if(ions, has_sign), first->name));
  }
  return parts.empty() ? fmt::format("0 {}", named.name) : join(parts, " and ");
}

}  // namespace darkfield
