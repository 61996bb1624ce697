// Conjugate gradients in float32, preconditioned by a V-cycle of two red-black sweeps each way.
#pragma once

#include <vector>

#include "base/observer.hpp"
#include "field/pb/launch.hpp"

namespace darkfield::pb {

// The levels lie one after another in each array, but p and x are the finest level's alone.
struct Hierarchy {
  explicit Hierarchy(Backend& backend);

  std::vector<Level> levels;  // from the finest down
  Array<Level> table;         // the same, on the backend
  Array<float> gx, gy, gz, mass, r, z, p, x;
};

// z is the preconditioned residual, but in the middle of an iteration q = A p.
class MultigridOps {
 public:
  static std::unique_ptr<MultigridOps> on_cpu(Backend& backend);
  static std::unique_ptr<MultigridOps> on_opencl(opencl::Device& device);
  virtual ~MultigridOps() = default;

  // One V-cycle, from r to z. Returns r . z.
  virtual double cycle(Hierarchy& grids) = 0;
  // Given the last r . z: p = z + beta p, x and r take the best step along it, and `cycle` follows.
  virtual double iterate(Hierarchy& grids, float beta, double product) = 0;
};

class Multigrid {
 public:
  explicit Multigrid(Backend& backend) : backend_(backend), grids_(backend) {}

  // Makes room for the nodes of a lattice, whose outermost are walls.
  void lay_out(const Cubes& nodes);
  const Level& finest() const { return grids_.levels.front(); }
  // The last arguments of pb_assemble.
  auto equations() const {
    const Hierarchy& g = grids_;
    return std::tie(finest(), g.gx, g.gy, g.gz, g.mass, g.r, g.z, g.p, g.x);
  }

  struct Outcome {
    int iterations;
    bool converged;
  };
  // Solves what was assembled, until sqrt(r . z) has fallen by `tolerance`.
  Outcome solve(double tolerance, int max_iterations, const Observer& observer);
  const Array<float>& solution() const { return grids_.x; }

  static constexpr double kBytesPerNode = 4 * (6 * 8.0 / 7 + 2);

 private:
  Backend& backend_;
  Hierarchy grids_;
};

}  // namespace darkfield::pb
