#include "fit/solver/plausibility.hpp"

#include <cmath>

namespace darkfield {
namespace {

// RMS errors in Hartree/e. Atom-centred charges cannot reproduce the potential of lone pairs and
// bonds, which is all that N2 or an alkane has; they miss it by less than kWeakError. They miss an
// ion's potential by less than kLargeError.
constexpr double kWeakError = 0.008, kLargeError = 0.02;

void refuse_fit(const FitSystem& system, const std::string& doubt) {
  const ReferenceFiles& files = system.plan().reference;
  files.refuse(system.name() + (files.potentials.size() > 1 ? " and the rest" : ""),
               doubt + ", or set accept=any if it is meant so");
}

double total_of(const Species& species, const std::vector<double>& charges) {
  double total = 0;
  for (const std::size_t i : species.charges()) total += charges[i];
  return total;
}

// The sign that an atom's charge has in any molecule: +1, -1, or 0 if that depends.
int usual_sign(const BondGraph& graph, std::size_t atom) {
  const AtomGroup& bonded = graph.neighbours[atom];
  const auto has = [&](std::initializer_list<int> elements) {
    return std::ranges::any_of(
        bonded, [&](std::size_t i) { return std::ranges::count(elements, graph.elements[i]) > 0; });
  };
  if (graph.elements[atom] == kHydrogen) return has({kNitrogen, kOxygen, kFluorine}) ? 1 : 0;
  // Sites of no element may hold the lone pairs' charge.
  if (std::ranges::count(graph.elements, 0) > 0 || graph.size() < 3) return 0;
  if (graph.elements[atom] == kOxygen) return has({kCarbon, kPhosphorus, kSulfur}) ? -1 : 0;
  return graph.elements[atom] == kNitrogen && bonded.size() < 3 && !has({kNitrogen, kOxygen}) ? -1
                                                                                              : 0;
}

}  // namespace

FreeFit::FreeFit(const FitSystem& system, const NormalEquations& equations) : system_(system) {
  const std::size_t count = equations.size();
  charges_ =
      solve_least_squares(equations, ConstraintSet(count), {std::vector<double>(count)}).charges;
  const double relative = equations.relative_error(charges_);
  const double error = relative * std::sqrt(equations.mean_square());
  if (error > kLargeError || (error > kWeakError && relative > 0.5)) {
    refuse_fit(
        system,
        fmt::format("no charges on these atoms give this potential: at best the RMS error is "
                    "{:.2g} Hartree/e and the relative RMS error is {:.2f}; check units=, and "
                    "that the geometry is the potential's",
                    error, relative));
  }
  for (const Species& species : system.species()) check_polarity(species, relative);
}

void FreeFit::check_polarity(const Species& species, double relative_error) const {
  // A potential that point charges reproduce exactly is synthetic, and may have any signs.
  const bool any_signs = relative_error < 1e-4;
  constexpr double kReversed = -0.15, kFaint = 0.08, kFaintInAlkane = 0.003,
                   kStrongHydrogen = 0.75;  // e
  const BondGraph graph = find_bonds(species.elements, species.positions);
  double sum = 0, largest = 0, atoms = 0, excess = 0;
  for (std::size_t i = 0; i < species.size(); ++i) {
    const int sign = usual_sign(graph, i);
    sum += sign * charges_[species.first + i];
    atoms += std::abs(sign);
    if (sign > 0 && relative_error > 0.5 && graph.elements[graph.neighbours[i][0]] == kOxygen) {
      refuse_fit(
          system_,
          fmt::format("at best the relative RMS error is {:.2f}, far more than a molecule with a "
                      "hydroxyl group has; check that the geometry is of the potential's conformer",
                      relative_error));
    }
    if (sign > 0) excess += charges_[species.first + i] - kStrongHydrogen;
    largest = std::max(largest, std::abs(charges_[species.first + i]));
  }
  if (!any_signs && sum < kReversed * atoms) {
    refuse_fit(
        system_,
        "the potential makes oxygen or nitrogen positive, or their hydrogens negative; if it "
        "is an electron's energy, change its sign");
  }
  const bool organic = std::ranges::count(species.elements, kCarbon) > 0 &&
                       std::ranges::count(species.elements, kHydrogen) > 0;
  if (excess > 0 || largest < (atoms > 0 ? kFaint : organic ? kFaintInAlkane : 0)) {
    refuse_fit(system_, fmt::format("the potential needs charges of up to {:.2g} e, which is too "
                                    "{} for this molecule; check its units=",
                                    largest, excess > 0 ? "much" : "little"));
  }
}

double FreeFit::whole_total() const {
  constexpr double kOffWhole = 0.2;
  const double seen = total_of(system_.species()[0], charges_), whole = std::round(seen) + 0.0;
  if (std::abs(seen - whole) >= kOffWhole) {
    system_.plan().reference.refuse(
        system_.name(),
        fmt::format(
            "the potential is that of a total charge of {:.2f} e, which is no whole number; "
            "check units= and length_unit=, or give charge=",
            seen));
  }
  return whole;
}

void FreeFit::check_totals(const std::vector<double>& charges) const {
  constexpr double kOffTotal = 0.35;  // allows for ions whose charge is scaled to 0.7 e
  for (const Species& species : system_.species()) {
    const double used = total_of(species, charges), seen = total_of(species, charges_);
    if (std::abs(used - seen) < kOffTotal) continue;
    refuse_fit(system_,
               fmt::format("the potential is that of a total charge of {:.2f} e, but the fit has "
                           "{:g} e; check charge=, the constraints and units=",
                           std::round(seen * 100) / 100 + 0.0, std::round(used * 1e6) / 1e6 + 0.0));
  }
}

void check_fitted(const FitSystem& system, const std::vector<double>& charges,
                  double relative_error, double mean_square, double most, std::string_view advice) {
  constexpr double kLargeCharge = 4.5, kLargeOnHydrogen = 1.5;  // e
  for (const Species& species : system.species()) {
    // RESP itself gives odd charges to a few buried atoms of a large molecule.
    const std::size_t tolerated = species.size() / 50;
    std::size_t odd = 0;
    for (std::size_t i = 0; i < species.size(); ++i) {
      const double charge = charges[species.first + i];
      if (std::abs(charge) <=
              (species.elements[i] == kHydrogen ? kLargeOnHydrogen : kLargeCharge) ||
          ++odd <= tolerated)
        continue;
      refuse_fit(
          system,
          fmt::format("atom {} gets a charge of {:.1f} e; check the potential's "
                      "units=, restrain buried atoms with restraint= and restrain_hydrogens=1",
                      i + 1, charge));
    }
  }
  if (relative_error > most && relative_error * std::sqrt(mean_square) > kWeakError)
    refuse_fit(system, fmt::format("the relative RMS error is {:.2f}; {}", relative_error, advice));
}

}  // namespace darkfield
