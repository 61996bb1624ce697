#include "field/solvation/energies.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/citing.hpp"
#include "base/labels.hpp"
#include "field/coulomb/exact_sum.hpp"
#include "molecule/lists.hpp"

namespace darkfield {
namespace {

// Half of each of the `charged` atoms' energies in the potential of `sources`.
std::vector<double> half_energies(const Atoms& charged, const Atoms& sources, double dielectric,
                                  const Observer& observer) {
  const PairLaw law{.scale = kCoulombVolts * kKilojoulesPerEv / dielectric};
  const std::vector<ExactValue> values = exact_sum(sources, law, charged.positions, observer);
  std::vector<double> halves(values.size());
  for (std::size_t i = 0; i < halves.size(); ++i)
    halves[i] = charged.charges[i] * values[i].potential / 2;
  return halves;
}

constexpr std::array<std::string_view, 2> kInPartAlone{"in the partner alone",
                                                       "in the other partner alone"};

// The solver is left with the complex's solution.
BindingEnergy binding_energy(PoissonBoltzmann& solver, Scheduler& scheduler, PbProblem complex,
                             const std::vector<bool>& is_partner, const Observer& observer) {
  constexpr std::size_t kComplex = 2;
  const std::array<Indices, 2> members{
      indices_of(is_partner),
      indices_where(is_partner.size(), [&](std::uint32_t i) { return !is_partner[i]; })};
  const std::array parts{subset(complex.atoms, members[0]), subset(complex.atoms, members[1])};
  complex.lattice.covers.include(box_of_spheres(complex.atoms));
  complex.tolerance = std::min(complex.tolerance, kDifferenceTolerance);
  const auto solve_part = [&](std::size_t i) {
    const Indices whole(complex.input_indices.begin(), complex.input_indices.end());
    const Indices in_input = whole.empty() ? members[i] : values_at(whole, members[i]);
    try {
      return citing(kInPartAlone[i], [&] {
        return solver.solve(scheduler, {parts[i], complex.medium, complex.lattice,
                                        complex.tolerance, complex.max_iterations, in_input});
      });
    } catch (const Error& error) {
      // If the complex is refused too, that is the refusal to give.
      if (typeid(error) == typeid(Error)) solver.solve(scheduler, complex);
      throw;
    }
  };
  BindingEnergy binding;
  const auto solve = [&](std::size_t i) {
    if (i == kComplex) return (binding.complex = solver.solve(scheduler, complex)).grid.spacing[0];
    return (binding.parts[i] = solve_part(i)).grid.spacing[0];
  };
  if (solve_on_one_lattice(complex.lattice, kComplex + 1, solve) != kComplex) solve(kComplex);

  binding.solvation_shares = binding.complex.shares;
  binding.coulomb_shares.resize(complex.atoms.size());
  for (int i = 0; i < 2; ++i) {
    const std::vector<double> halves =
        half_energies(parts[i], parts[1 - i], complex.medium.solute_dielectric, observer);
    for (std::size_t k = 0; k < halves.size(); ++k) {
      binding.solvation_shares[members[i][k]] -= binding.parts[i].shares[k];
      binding.coulomb_shares[members[i][k]] = halves[k];
      binding.coulomb += halves[k];
    }
  }
  return binding;
}

}  // namespace

double coulomb_energy(const Atoms& atoms, double dielectric, const Observer& observer) {
  const std::vector<double> halves = half_energies(atoms, atoms, dielectric, observer);
  return std::accumulate(halves.begin(), halves.end(), 0.0);
}

std::size_t solve_on_one_lattice(PbLattice& lattice, std::size_t count,
                                 const std::function<double(std::size_t)>& solve) {
  std::vector<double> spacings(count);
  for (std::size_t i = 0; i < count; ++i) spacings[i] = solve(i);
  for (const double spacing : spacings) lattice.spacing = std::min(lattice.spacing, spacing);
  lattice.may_refine = false;
  std::size_t last = count - 1;
  for (std::size_t i = 0; i < count; ++i) {
    if (spacings[i] > lattice.spacing) solve(last = i);
  }
  return last;
}

std::string BindingEnergy::doubt() const {
  if (!complex.doubt.empty()) return complex.doubt;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!parts[i].doubt.empty()) return fmt::format("{}: {}", kInPartAlone[i], parts[i].doubt);
  }
  return "";
}

std::vector<BindingEnergy> solve_energies(PoissonBoltzmann& solver, Scheduler& scheduler,
                                          const EnergyRequest& request, const Observer& observer) {
  PbProblem problem = request.problem;
  const auto level = [&](PoissonBoltzmann& with) {
    if (!request.is_partner.empty())
      return binding_energy(with, scheduler, problem, request.is_partner, observer);
    BindingEnergy alone;
    alone.complex = with.solve(scheduler, problem);
    return alone;
  };
  std::vector<BindingEnergy> levels;
  levels.push_back(level(solver));
  request.when_solved();
  if (request.extrapolator == nullptr) return levels;
  problem.lattice.may_refine = false;
  for (const double factor : std::span(kLevelSpacings).subspan(1)) {
    problem.lattice.spacing = factor * levels[0].spacing();
    levels.push_back(citing("at a spacing that extrapolate= needs",
                            [&] { return level(*request.extrapolator); }));
  }
  return levels;
}

PoissonBoltzmann::Estimate estimate_energies(PbProblem problem, bool has_partner,
                                             bool extrapolates) {
  PoissonBoltzmann::Estimate all = PoissonBoltzmann::estimate(problem);
  for (std::size_t level = 1; extrapolates && level < kLevelSpacings.size(); ++level) {
    problem.lattice.spacing = kLevelSpacings[level] * all.grid.spacing[0];
    const PoissonBoltzmann::Estimate finer = PoissonBoltzmann::estimate(problem);
    all.bytes = std::max(all.bytes, finer.bytes);
    all.cost += finer.cost;
  }
  if (has_partner) all.cost *= 3;
  return all;
}

std::string convergence_advice(bool newton_gave_up, int max_iterations) {
  if (!newton_gave_up) return fmt::format("raise max_iterations from {}", max_iterations);
  return "Newton's method gave up, so check the charges and radii, or try a larger ion_radius";
}

// A least-squares line in a power of the spacing. The constants are measured, on proteins and on
// Kirkwood's spheres. Charges near the surface scatter the levels about the line, by how they lie
// on each lattice; three levels can hide that scatter, hence the least error.
Extrapolated extrapolate_to_zero(const std::array<double, 3>& values, double spacing) {
  constexpr double kOrder = 1.25, kPerResidual = 4;
  constexpr double kLeastError = 1.5e-3;  // of the value, for each Å of spacing
  std::array<double, 3> x{};
  double mean_x = 0, mean = 0, covariance = 0, variance = 0, residual = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = std::pow(kLevelSpacings[i], kOrder);
    mean_x += x[i] / 3;
    mean += values[i] / 3;
  }
  for (std::size_t i = 0; i < x.size(); ++i) {
    covariance += (x[i] - mean_x) * (values[i] - mean);
    variance += (x[i] - mean_x) * (x[i] - mean_x);
  }
  const double slope = covariance / variance, limit = mean - slope * mean_x;
  for (std::size_t i = 0; i < x.size(); ++i)
    residual = std::max(residual, std::abs(values[i] - limit - slope * x[i]));
  return {limit, std::max(std::abs(limit - values.back()) + kPerResidual * residual,
                          kLeastError * spacing * std::abs(limit))};
}

}  // namespace darkfield
