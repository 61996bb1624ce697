#include "field/fixed_point.hpp"

#include "base/threads.hpp"

namespace darkfield {

Lattice lattice_of(const Grid& grid, const Slab& slab) {
  Lattice lattice{to_fixed(grid.point(slab.first)), to_fixed(grid.spacing)};
  for (int a = 0; a < 3; ++a) lattice.size[a] = static_cast<std::int32_t>(slab.size[a]);
  return lattice;
}

void pack_particles(std::span<const Vec3> positions, std::span<const double> charges, double scale,
                    HostArray<Particle>& particles) {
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
