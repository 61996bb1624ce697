#include "field/coulomb/potential_cpu.hpp"

#include "device/cpu/blas.hpp"

namespace darkfield::cpu {
namespace {

std::span<const Particle> all(const Array<Particle>& particles) {
  return {host(particles), particles.size()};
}

// Each block of the band is dense, and so is one product.
void multiply_band(const AxisProduct& product, const float* in, float* out) {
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
        sgemm({strip, rows, band.width}, 1, {in + at * band.columns + first, band.columns, false},
              {block, block_rows, false}, beta, out + at * band.rows + row, band.rows);
      } else {
        sgemm({rows, strip, band.width}, 1, {block, block_rows, true},
              {in + (outer * band.columns + first) * inner + at, inner, false}, beta,
              out + (outer * band.rows + row) * inner + at, inner);
      }
    }
  });
}

class HostPotential final : public PotentialOps {
  void direct(const Array<Particle>& atoms, Range range, const PairLaw& law, const Lattice& targets,
              Array<float>& out) override {
    direct_on_grid(all(atoms).subspan(range.first, range.count), law, targets, range.first > 0,
                   host(out));
  }
  void direct(const Array<Particle>& atoms, Range range, const PairLaw& law,
              const Array<Particle>& targets, Array<float>& out) override {
    direct_at_points(all(atoms).subspan(range.first, range.count), law, all(targets),
                     range.first > 0, host(out));
  }
  void field(const Array<Particle>& atoms, Range range, const PairLaw& law,
             const Array<Particle>& targets, Array<float>& out) override {
    field_at_points(all(atoms).subspan(range.first, range.count), law, all(targets),
                    range.first > 0, host(out));
  }
  void add_near(const CellList& cells, const NearField& near, const Lattice& targets,
                Array<float>& out) override {
    near_on_grid(Cells(cells), near, targets, host(out));
  }
  void add_near(const CellList& cells, const NearField& near, const Array<Particle>& targets,
                Array<float>& out) override {
    near_at_points(Cells(cells), near, all(targets), host(out));
  }
  void spread(const CellList& cells, const Lattice& mesh, int order, Array<float>& out) override {
    cpu::spread(Cells(cells), mesh, order, host(out));
  }
  void interpolate(const Array<float>& values, const Lattice& mesh, int order,
                   const Array<Particle>& targets, Array<float>& out) override {
    cpu::interpolate(host(values), mesh, order, all(targets), host(out));
  }
  void multiply(const AxisProduct& product, const Array<float>& in, Array<float>& out) override {
    multiply_band(product, host(in), host(out));
  }
  double take_roots() override { return cpu::take_roots(); }
};

}  // namespace

}  // namespace darkfield::cpu

std::unique_ptr<darkfield::PotentialOps> darkfield::PotentialOps::on_cpu(Backend& /*backend*/) {
  return std::make_unique<cpu::HostPotential>();
}
