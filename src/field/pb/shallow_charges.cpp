#include "field/pb/shallow_charges.hpp"

#include "base/error.hpp"

namespace darkfield::pb {
namespace {

std::string name_of_atom(const Atoms& atoms, std::size_t index) {
  std::string name = fmt::format("atom {}", index + 1);
  if (!atoms.labels.empty() && !atoms.labels[index].name.view().empty()) {
    const AtomLabel& label = atoms.labels[index];
    name +=
        fmt::format(" ({} of {} {})", label.name.view(), label.residue_name.view(), label.residue);
  }
  const Vec3& at = atoms.positions[index];
  return fmt::format("{} at {:.3f}, {:.3f}, {:.3f}", name, at[0], at[1], at[2]);
}

[[noreturn]] void refuse_outside(const Atoms& atoms, std::size_t index) {
  fail(
      "{} has a charge but no radius, and lies outside the surface, where its energy is not "
      "finite: give it a radius, or leave it out",
      name_of_atom(atoms, index));
}

}  // namespace

void refuse_charges_beyond(const Atoms& atoms, const Box& spheres) {
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    if (atoms.charges[i] != 0 && !spheres.contains(atoms.positions[i])) refuse_outside(atoms, i);
  }
}

// A charge at depth d errs by about 0.015 (h / d)^2.8 of the energy of its image in a plane, as
// measured on Kirkwood's spheres. Deeper than a spacing, that is no more than the lattice's own
// error.
ShallowCharges::ShallowCharges(const Atoms& atoms, std::span<const float> depths,
                               const PbMedium& medium, double spacing,
                               std::span<const double> shares)
    : atoms_(atoms), spacing_(spacing) {
  const double inside = medium.solute_dielectric, outside = medium.dielectric;
  const double image = kCoulombVolts * kKilojoulesPerEv / (4 * inside) *
                       std::abs(outside - inside) / (outside + inside);
  double size = 0, largest = 0;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    if (atoms.charges[i] == 0) continue;
    if (depths[i] < 0) refuse_outside(atoms, i);
    size += std::abs(shares[i]);
    if (depths[i] >= spacing) continue;
    const double depth = std::max<double>(depths[i], 1e-3 * spacing);
    const double error =
        image * std::pow(atoms.charges[i], 2) / depth * 0.015 * std::pow(spacing / depth, 2.8);
    error_ += error;
    if (error > largest) largest = error, worst_ = i, worst_depth_ = depths[i];
  }
  if (error_ > 0) error_ /= size;
}

void ShallowCharges::refuse_if_unresolved() const {
  if (error_ <= 0.05) return;
  if (worst_depth_ == 0) {
    fail(
        "a grid of {:g} Å has no node in the solute near the charge of {}: give the atom a larger "
        "radius, or use a finer spacing",
        spacing_, name_of_atom(atoms_, worst_));
  }
  fail(
      "the charge of {} lies only {:.2g} Å under the surface, which a grid of {:g} Å cannot "
      "resolve: give the atom a larger radius, or use a finer spacing",
      name_of_atom(atoms_, worst_), worst_depth_, spacing_);
}

}  // namespace darkfield::pb
