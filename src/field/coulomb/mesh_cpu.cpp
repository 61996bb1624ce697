// The fast method's mesh operators: B-spline spreading and interpolation, and banded products.
#include <numeric>
#include <vector>

#include "base/threads.hpp"
#include "device/cpu/blas.hpp"
#include "field/coulomb/potential_cpu.hpp"

namespace darkfield::cpu {
namespace {

using Stencil = std::array<SplineWeights, 3>;

template <int kOrder>
[[gnu::flatten]] Stencil stencil_at(const Fixed3& position, const Lattice& mesh) {
  const auto along = [&](int a) {
    return spline_weights(kOrder, position[a] - mesh.origin[a], mesh.step[a]);
  };
  return {along(0), along(1), along(2)};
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
    const auto [sx, sy, sz] = stencil_at<kOrder>(atom.position, mesh);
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

// Rows along z are summed first, which leaves the compiler whole vectors to work on.
template <int kOrder>
void interpolate_at(const float* values, const Lattice& mesh, const Fixed3& position, float* out,
                    float* field) {
  const Stencil stencil = stencil_at<kOrder>(position, mesh);
  const float* corner = values +
                        (stencil[0].first * mesh.size[1] + stencil[1].first) * mesh.size[2] +
                        stencil[2].first;
  // The derivative along an axis, or the value for -1.
  const auto sum = [&](int derived) {
    const auto weights = [&](int a) -> const auto& {
      return a == derived ? stencil[a].slopes : stencil[a].weights;
    };
    std::array<double, kOrder> line{};
    for (Fixed i = 0; i < kOrder; ++i) {
      for (Fixed j = 0; j < kOrder; ++j) {
        const float* nodes = corner + (i * mesh.size[1] + j) * mesh.size[2];
        const double weight = weights(0)[i] * weights(1)[j];
#pragma GCC unroll 10
        for (int k = 0; k < kOrder; ++k) line[k] += weight * nodes[k];
      }
    }
    return static_cast<float>(
        std::inner_product(line.begin(), line.end(), weights(2).begin(), 0.0));
  };
  *out = sum(-1);
  for (int a = 0; field != nullptr && a < 3; ++a) field[a] = -sum(a) / to_float(mesh.step[a]);
}

}  // namespace

// Each thread owns a part of the mesh, so no two add to one node and the order is fixed.
void HostPotential::spread(const CellList& cells, const Lattice& mesh, int order,
                           Array<float>& out) {
  constexpr Fixed kSide = 24;
  constexpr std::array kByOrder{spread_part<4>, spread_part<6>, spread_part<8>, spread_part<10>};
  const auto spread_one = kByOrder.at(order / 2 - 2);
  const Cells on_host(cells);
  const std::size_t across = ceil_div(mesh.size[1], kSide);
  parallel_for(ceil_div(mesh.size[0], kSide) * across, [&](std::size_t part) {
    const Fixed x = Fixed(part / across) * kSide, y = Fixed(part % across) * kSide;
    spread_one(on_host, mesh, {x, y},
               {std::min<Fixed>(x + kSide, mesh.size[0]), std::min<Fixed>(y + kSide, mesh.size[1])},
               host(out));
  });
}

void HostPotential::interpolate(const Array<float>& values, const Lattice& mesh, int order,
                                const Array<Particle>& targets, Array<float>& out,
                                Array<float>* electric) {
  const std::span<const Particle> points = host_span(targets);
  const float* const from = host(values);
  float *const to = host(out), *const fields = electric != nullptr ? host(*electric) : nullptr;
  constexpr std::array kByOrder{interpolate_at<4>, interpolate_at<6>, interpolate_at<8>,
                                interpolate_at<10>};
  const auto at_one = kByOrder.at(order / 2 - 2);
#pragma omp parallel for
  for (std::size_t p = 0; p < points.size(); ++p) {
    at_one(from, mesh, points[p].position, to + p, fields == nullptr ? nullptr : fields + 3 * p);
  }
}

// Each block of the band is dense, and so is one sgemm.
void HostPotential::multiply(const AxisProduct& product, const Array<float>& in,
                             Array<float>& out) {
  const float* const from = host(in);
  float* const to = host(out);
  const Band& band = product.band;
  const std::size_t block_rows = product.set.block_rows(), inner = product.inner;
  const float* weights = host(product.set.weights()) + band.weights_at;
  const std::int32_t* firsts = host(product.set.firsts()) + band.firsts_at;
  const float beta = product.accumulate ? 1 : 0;

  // A task takes a strip that stays in cache while every block passes over it.
  constexpr std::size_t kStrip = 256;
  const bool along_z = inner == 1;
  const std::size_t length = along_z ? product.outer : inner, strips = ceil_div(length, kStrip);
  const std::size_t multiplies = product.outer * band.rows * band.width * inner;
  for_each_blas_block(strips * (along_z ? 1 : product.outer), multiplies, [&](std::size_t task) {
    const std::size_t outer = task / strips, at = task % strips * kStrip;
    const std::size_t strip = std::min(kStrip, length - at);
    for (std::size_t row = 0; row < band.rows; row += block_rows) {
      const std::size_t rows = std::min(block_rows, band.rows - row);
      const std::size_t first = firsts[row / block_rows];
      const float* block = weights + row * band.width;
      if (along_z) {
        sgemm({strip, rows, band.width}, 1, {from + at * band.columns + first, band.columns, false},
              {block, block_rows, false}, beta, to + at * band.rows + row, band.rows);
      } else {
        sgemm({rows, strip, band.width}, 1, {block, block_rows, true},
              {from + (outer * band.columns + first) * inner + at, inner, false}, beta,
              to + (outer * band.rows + row) * inner + at, inner);
      }
    }
  });
}

}  // namespace darkfield::cpu

std::unique_ptr<darkfield::PotentialOps> darkfield::PotentialOps::on_cpu(Backend& /*backend*/) {
  return std::make_unique<cpu::HostPotential>();
}
