#include "app/systems.hpp"

#include <cmath>
#include <vector>

#include "base/random.hpp"

namespace darkfield {
namespace {

constexpr double kWaterSpacing = 3.104;  // Å between molecules at 1 g/ml

// A unit vector at right angles to `other`, which is a unit vector or zero.
Vec3 random_direction(Random& random, const Vec3& other = {}) {
  while (true) {
    Vec3 v{random.centred(), random.centred(), random.centred()};
    if (distance_squared(v, {}) > 1) continue;
    const double along = v[0] * other[0] + v[1] * other[1] + v[2] * other[2];
    for (int a = 0; a < 3; ++a) v[a] -= along * other[a];
    const double length = std::sqrt(distance_squared(v, {}));
    if (length > 0.1) return {v[0] / length, v[1] / length, v[2] / length};
  }
}

void add_atom(Atoms& atoms, const Vec3& position, double charge) {
  atoms.positions.push_back(position);
  atoms.charges.push_back(charge);
}

// Adds a TIP3P water near the centre of a cell of the cubic lattice.
void add_water(Atoms& atoms, const Size3& cell, Random& random) {
  constexpr double kHydrogenCharge = 0.417, kAlong = 0.586, kAcross = 0.757, kJitter = 0.3;
  const Vec3 axis = random_direction(random), side = random_direction(random, axis);
  Vec3 oxygen, left, right;
  for (int a = 0; a < 3; ++a) {
    oxygen[a] = (static_cast<double>(cell[a]) + 0.5) * kWaterSpacing + kJitter * random.centred();
    left[a] = oxygen[a] + kAlong * axis[a] + kAcross * side[a];
    right[a] = oxygen[a] + kAlong * axis[a] - kAcross * side[a];
  }
  add_atom(atoms, oxygen, -2 * kHydrogenCharge);
  add_atom(atoms, left, kHydrogenCharge);
  add_atom(atoms, right, kHydrogenCharge);
}

}  // namespace

Atoms water_box(const Vec3& sides, std::uint64_t seed) {
  Size3 cells;
  for (int a = 0; a < 3; ++a) cells[a] = std::max(1L, std::lround(sides[a] / kWaterSpacing));
  Atoms atoms;
  Random random{seed, 'w'};
  for (std::size_t i = 0; i < volume(cells); ++i) add_water(atoms, unflatten(i, cells), random);
  return atoms;
}

Atoms solvated(const Atoms& protein, std::size_t count) {
  const Box box = bounding_box(protein.positions);
  // The protein and the gap round it hold slightly fewer atoms than water would.
  const auto across = static_cast<std::size_t>(std::ceil(std::cbrt(1.03 * count / 3)));
  const Size3 cells{across, across, across};
  const double side = static_cast<double>(across) * kWaterSpacing;
  Size3 copies;
  for (int a = 0; a < 3; ++a) copies[a] = static_cast<std::size_t>(side / (box.side(a) + 1));

  Atoms atoms;
  std::vector<bool> taken(volume(cells));
  for (std::size_t copy = 0; copy < volume(copies); ++copy) {
    const Size3 place = unflatten(copy, copies);
    for (std::size_t i = 0; i < protein.size(); ++i) {
      Vec3 at;
      Size3 cell;
      for (int a = 0; a < 3; ++a) {
        at[a] = protein.positions[i][a] - (box.low[a] + box.high[a]) / 2 +
                (static_cast<double>(place[a]) + 0.5) * side / static_cast<double>(copies[a]);
        cell[a] = static_cast<std::size_t>(at[a] / kWaterSpacing);
      }
      add_atom(atoms, at, protein.charges[i]);
      taken[flatten(cell, cells)] = true;
    }
  }
  Random random{1, 'w'};
  for (std::size_t i = 0; i < taken.size() && atoms.size() < count; ++i) {
    if (!taken[i]) add_water(atoms, unflatten(i, cells), random);
  }
  return atoms;
}

Grid centred_cube(const Atoms& atoms, std::size_t side, double spacing) {
  return centred_grid(bounding_box(atoms.positions), {side, side, side},
                      {spacing, spacing, spacing});
}

}  // namespace darkfield
