#include "field/pb/multigrid.hpp"

#include "base/error.hpp"

namespace darkfield::pb {

Hierarchy::Hierarchy(Backend& backend)
    : table(backend),
      gx(backend),
      gy(backend),
      gz(backend),
      mass(backend),
      r(backend),
      z(backend),
      p(backend),
      x(backend) {}

void Multigrid::lay_out(const Cubes& nodes) {
  constexpr int kCoarsest = 5;         // nodes a side, for which the sweeps are solver enough
  constexpr std::size_t kVector = 16;  // the widest, which may read past a row's end
  // A device's items start at a row's wall, and the CPU's vectors at the next slot.
  std::size_t end = backend_.opencl() == nullptr ? kVector - 1 : 0, finest_end = 0;
  std::vector<Level> levels;
  for (int3 size = size_of(nodes) + ijk(-2, -2, -2);;
       size = ijk((size.x + 1) / 2, (size.y + 1) / 2, (size.z + 1) / 2)) {
    const std::size_t pitch = round_up(size.z / 2 + 2, 8);
    const std::size_t half = round_up(pitch * (size.x + 2) * (size.y + 2), 2 * kVector);
    levels.push_back({size.x, size.y, size.z, uint(pitch), uint(end), uint(half)});
    end += 2 * half;
    if (finest_end == 0) finest_end = end;
    if (std::max({size.x, size.y, size.z}) <= kCoarsest) break;
  }
  if (end > INT_MAX) fail("a grid of {} x {} x {} is too large", nodes.nx, nodes.ny, nodes.nz);
  Hierarchy& g = grids_;
  for (Array<float>* array : {&g.gx, &g.gy, &g.gz, &g.mass, &g.r, &g.z})
    array->reset(with_slack(end + 2 * kVector));
  for (Array<float>* array : {&g.p, &g.x}) array->reset(with_slack(finest_end + 2 * kVector));
  g.levels = std::move(levels);
  g.table.upload(g.levels);
}

Multigrid::Outcome Multigrid::solve(double tolerance, int max_iterations,
                                    const Observer& observer) {
  Hierarchy& g = grids_;
  for (std::size_t index = 1; index < g.levels.size(); ++index) {
    const Level& coarse = g.levels[index];
    PB_RUN(backend_, pb_coarsen, ijk(coarse.nx + 2, coarse.ny + 2, coarse.nz + 2),
           g.levels[index - 1], coarse, g.gx, g.gy, g.gz, g.mass, g.z);
  }
  MultigridOps& ops = backend_.ops<MultigridOps>();
  double product = ops.cycle(g), before = 0;
  const double enough = tolerance * tolerance * product;
  int iterations = 0;
  for (; product > enough && iterations < max_iterations; ++iterations) {
    observer.check_cancelled();
    const float beta = iterations == 0 ? 0 : static_cast<float>(product / before);
    before = product;
    product = ops.iterate(g, beta, product);
  }
  return {iterations, std::isfinite(product) && std::abs(product) <= enough};
}

}  // namespace darkfield::pb
