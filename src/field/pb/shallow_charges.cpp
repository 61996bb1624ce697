#include "field/pb/shallow_charges.hpp"

#include "base/error.hpp"

namespace darkfield::pb {
namespace {

std::string name_of_atom(const PbProblem& problem, std::size_t index) {
  const Atoms& atoms = problem.atoms;
  const std::size_t in_input = problem.input_indices.empty() ? index : problem.input_indices[index];
  std::string name = fmt::format("atom {}", in_input + 1);
  if (!atoms.labels.empty() && !atoms.labels[index].name.view().empty()) {
    const AtomLabel& label = atoms.labels[index];
    name +=
        fmt::format(" ({} of {} {})", label.name.view(), label.residue_name.view(), label.residue);
  }
  const Vec3& at = atoms.positions[index];
  return fmt::format("{} at {:.3f}, {:.3f}, {:.3f}", name, at[0], at[1], at[2]);
}

[[noreturn]] void refuse_outside(const PbProblem& problem, std::size_t index) {
  fail(
      "{} has a charge but no radius, and lies outside the surface, where its energy is not "
      "finite: give it a radius, or a larger one to the atom that bears it",
      name_of_atom(problem, index));
}

}  // namespace

void refuse_charges_beyond(const PbProblem& problem, const Box& spheres) {
  const Atoms& atoms = problem.atoms;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    if (atoms.charges[i] != 0 && !spheres.contains(atoms.positions[i])) refuse_outside(problem, i);
  }
}

// A charge at depth d errs by a multiple of (h / d)^2.8 of the energy of its image in a plane. On
// Kirkwood's spheres the multiple is 0.015 in the mean, and up to 0.04 by where the nodes fall.
ShallowCharges::ShallowCharges(const PbProblem& problem, std::span<const float> depths,
                               double spacing, std::span<const double> shares)
    : problem_(problem), spacing_(spacing) {
  constexpr double kShallow = 1.5;  // spacings; deeper charges err no more than the rest
  const std::vector<double>& charges = problem.atoms.charges;
  const double inside = problem.medium.solute_dielectric, outside = problem.medium.dielectric;
  const double image = kCoulombVolts * kKilojoulesPerEv / (4 * inside) *
                       std::abs(outside - inside) / (outside + inside);
  double size = 0, sum = 0, squares = 0, largest = 0;
  for (std::size_t i = 0; i < charges.size(); ++i) {
    if (charges[i] == 0) continue;
    if (depths[i] < 0) refuse_outside(problem, i);
    size += std::abs(shares[i]);
    if (depths[i] >= kShallow * spacing) continue;
    const double depth = std::max<double>(depths[i], 1e-3 * spacing);
    const double scale = image * charges[i] * charges[i] / depth * std::pow(spacing / depth, 2.8);
    sum += scale;
    squares += scale * scale;
    if (scale > largest) largest = scale, worst_ = i, worst_depth_ = depths[i];
  }
  if (sum > 0) error_ = (0.015 * sum + 0.025 * std::sqrt(squares)) / size;
}

std::string ShallowCharges::doubt() const {
  constexpr double kUseless = 0.05;
  if (!call_for_refining() || (error_ <= kUseless && worst_depth_ >= spacing_)) return "";
  const std::string atom = name_of_atom(problem_, worst_);
  const std::string cause =
      worst_depth_ == 0
          ? fmt::format("a grid of {:g} Å has no node in the solute near the charge of {}",
                        spacing_, atom)
          : fmt::format(
                "the charge of {} lies only {:.2g} Å under the surface, too near for a grid of "
                "{:g} Å",
                atom, worst_depth_, spacing_);
  if (error_ > kUseless)
    fail("{}: use a finer spacing, or give a larger radius to it or to the atom that bears it",
         cause);
  return fmt::format("{}: the energy may err by {:.0f}%, which a finer spacing would mend", cause,
                     std::ceil(100 * error_));
}

}  // namespace darkfield::pb
