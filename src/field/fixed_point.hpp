// Positions as both backends hold them. kernels/field/common.cl repeats these layouts.
//
// A coordinate is a 64-bit count of 2^-38 Å. A kernel subtracts its tile's corner exactly and only
// then rounds to float, so a molecule far from zero loses nothing, and no device needs doubles.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/atoms.hpp"
#include "base/memory.hpp"
#include "field/targets.hpp"

namespace darkfield {

using Fixed = std::int64_t;
using Fixed3 = std::array<Fixed, 3>;

inline constexpr int kFixedBits = 38;
inline constexpr double kFixedUnit = 0x1p-38;

// Good to 3e7 Å, three times the limit on a coordinate.
inline Fixed to_fixed(double length) {
  return static_cast<Fixed>(length / kFixedUnit + (length < 0 ? -0.5 : 0.5));
}

inline Fixed3 to_fixed(const Vec3& point) {
  return {to_fixed(point[0]), to_fixed(point[1]), to_fixed(point[2])};
}

inline float to_float(Fixed length) {
  return static_cast<float>(length) * static_cast<float>(kFixedUnit);
}

// An atom, its charge multiplied by the pair law's scale, or a scattered target.
struct Particle {
  Fixed3 position;
  float charge;
  float padding;
};
static_assert(sizeof(Particle) == 32);

// A slab or a mesh: point (i, j, k) lies at origin + step * (i, j, k).
struct Lattice {
  Fixed3 origin{};
  Fixed3 step{};
  std::array<std::int32_t, 3> size{};
  std::int32_t padding = 0;

  Size3 sizes() const { return {std::size_t(size[0]), std::size_t(size[1]), std::size_t(size[2])}; }
  std::size_t count() const { return volume(sizes()); }
  Fixed position(int axis, std::size_t index) const {
    return origin[axis] + step[axis] * static_cast<Fixed>(index);
  }
};

Lattice lattice_of(const Grid& grid, const Slab& slab);

// Rounds charges to float and carries each error on to the next. Plain rounding errs the same way
// in every copy of a molecule, which gives a large neutral liquid a charge.
class ChargeRounder {
 public:
  float operator()(double charge) {
    if (charge == 0) return 0;
    const auto rounded = static_cast<float>(charge + carried_);
    carried_ += charge - rounded;
    return rounded;
  }

 private:
  double carried_ = 0;
};

// `charges` may be empty, for targets.
void pack_particles(std::span<const Vec3> positions, std::span<const double> charges, double scale,
                    HostArray<Particle>& particles);

}  // namespace darkfield
