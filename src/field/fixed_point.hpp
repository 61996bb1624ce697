// Fixed-point positions, for both backends. kernels/field/common.cl repeats these layouts.
//
// A coordinate is a 64-bit count of 2^-38 Å. A kernel subtracts its tile's corner exactly and only
// then rounds to float, so a molecule far from zero loses nothing, and no device needs doubles.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/atoms.hpp"
#include "base/memory.hpp"
#include "base/threads.hpp"
#include "field/targets.hpp"

namespace darkfield {

using Fixed = std::int64_t;
using Fixed3 = std::array<Fixed, 3>;

inline constexpr int kFixedBits = 38;
inline constexpr double kFixedUnit = 0x1p-38;

// The range is ±3e7 Å, three times the limit on a coordinate.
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

inline Lattice lattice_of(const Grid& grid, const Slab& slab) {
  Lattice lattice{to_fixed(grid.point(slab.first)), to_fixed(grid.spacing)};
  for (int a = 0; a < 3; ++a) lattice.size[a] = static_cast<std::int32_t>(slab.size[a]);
  return lattice;
}

// Rounds charges to float with error diffusion. Plain rounding has the same bias in every copy of a
// molecule, which gives a large neutral liquid a net charge.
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
inline void pack_particles(std::span<const Vec3> positions, std::span<const double> charges,
                           double scale, HostArray<Particle>& particles) {
  particles.reset(positions.size());
  parallel_for(ceil_div(positions.size(), kWorthThreads), [&](std::size_t run) {
    ChargeRounder round;
    const std::size_t first = run * kWorthThreads;
    for (std::size_t i = first; i < std::min(positions.size(), first + kWorthThreads); ++i) {
      particles[i] = {to_fixed(positions[i]), round(charges.empty() ? 0 : charges[i] * scale), 0};
    }
  });
}

}  // namespace darkfield
