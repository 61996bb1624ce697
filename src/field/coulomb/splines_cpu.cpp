// Moving charges to a mesh and values from it.
#include <vector>

#include "base/threads.hpp"
#include "field/coulomb/potential_cpu.hpp"
#include "field/coulomb/spline.hpp"

namespace darkfield::cpu {
namespace {

using Stencil = std::array<SplineWeights, 3>;

Stencil stencil_at(const Fixed3& position, const Lattice& mesh, int order) {
  Stencil stencil;
  for (int a = 0; a < 3; ++a) {
    stencil[a] = spline_weights(order, position[a] - mesh.origin[a], mesh.step[a]);
  }
  return stencil;
}

// Adds to the nodes from `first` up to `end` in x and y, and to all nodes in z.
template <int kOrder>
void spread_part(const Cells& cells, const Lattice& mesh, const std::array<Fixed, 2>& first,
                 const std::array<Fixed, 2>& end, float* out) {
  Fixed3 low = mesh.origin, high{0, 0, mesh.position(2, mesh.size[2])};
  for (int a = 0; a < 2; ++a) {
    low[a] += (first[a] - kOrder / 2) * mesh.step[a];
    high[a] = mesh.position(a, end[a] + kOrder / 2 - 1);
  }
  // In floats the far tails of the splines would round away, and leave neutral water charged.
  const Fixed rows = end[1] - first[1], length = mesh.size[2];
  std::vector<double> sums((end[0] - first[0]) * rows * length);
  const auto row = [&](Fixed x, Fixed y) {
    return &sums[((x - first[0]) * rows + y - first[1]) * length];
  };

  cells.for_each(low, high, [&](const Particle& atom) {
    const auto& [at_x, at_y, at_z] = atom.position;
    if (at_x < low[0] || at_x >= high[0] || at_y < low[1] || at_y >= high[1]) return;
    const auto [sx, sy, sz] = stencil_at(atom.position, mesh, kOrder);
    const std::array<double, kMaxSplineOrder> along_z = sz.weights;
    for (Fixed x = std::max(sx.first, first[0]); x < std::min(sx.first + kOrder, end[0]); ++x) {
      const double share = atom.charge * sx.weights[x - sx.first];
      for (Fixed y = std::max(sy.first, first[1]); y < std::min(sy.first + kOrder, end[1]); ++y) {
        const double weight = share * sy.weights[y - sy.first];
        double* nodes = row(x, y) + sz.first;
#pragma GCC unroll 10
        for (int k = 0; k < kOrder; ++k) nodes[k] += weight * along_z[k];
      }
    }
  });
  for (Fixed x = first[0]; x < end[0]; ++x) {
    std::copy_n(row(x, first[1]), rows * length, out + (x * mesh.size[1] + first[1]) * length);
  }
}

}  // namespace

// Each thread owns a part of the mesh, so no two add to one node and the order is fixed.
void spread(const Cells& cells, const Lattice& mesh, int order, float* out) {
  constexpr Fixed kSide = 24;
  constexpr std::array kByOrder{spread_part<4>, spread_part<6>, spread_part<8>, spread_part<10>};
  const auto spread_one = kByOrder.at(order / 2 - 2);
  const std::size_t across = ceil_div(mesh.size[1], kSide);
  parallel_for(ceil_div(mesh.size[0], kSide) * across, [&](std::size_t part) {
    const Fixed x = Fixed(part / across) * kSide, y = Fixed(part % across) * kSide;
    spread_one(cells, mesh, {x, y},
               {std::min<Fixed>(x + kSide, mesh.size[0]), std::min<Fixed>(y + kSide, mesh.size[1])},
               out);
  });
}

void interpolate(const float* values, const Lattice& mesh, int order,
                 std::span<const Particle> targets, float* out) {
#pragma omp parallel for
  for (std::size_t p = 0; p < targets.size(); ++p) {
    const auto [sx, sy, sz] = stencil_at(targets[p].position, mesh, order);
    double total = 0;
    for (int i = 0; i < order; ++i) {
      for (int j = 0; j < order; ++j) {
        const float* nodes =
            values + ((sx.first + i) * mesh.size[1] + sy.first + j) * mesh.size[2] + sz.first;
        double line = 0;
        for (int k = 0; k < order; ++k) line += sz.weights[k] * nodes[k];
        total += sx.weights[i] * sy.weights[j] * line;
      }
    }
    out[p] = static_cast<float>(total);
  }
}

}  // namespace darkfield::cpu
