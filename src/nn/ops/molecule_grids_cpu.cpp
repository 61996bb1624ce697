// The potential and the densities of a batch of small molecules, a plane of a grid at a time.
#include <bit>
#include <cmath>
#include <vector>

#include "nn/ops/molecule_grids.hpp"
#include "nn/ops/view_cpu.hpp"

namespace darkfield::cpu {
namespace {

// Calls add(atom, squares, sums) for each atom of each plane of constant x. `squares` has the
// squared distances along each axis from the atom to the plane's points; `sums` is [channel][y][z].
template <class Add>
void paint_planes(const MoleculeArrays& molecules, const Grid& grid, const View& out,
                  const Add& add) {
  const BatchAtom* atoms = host(molecules.atoms);
  const std::uint32_t* starts = host(molecules.starts);
  const HostView into(out);
  const std::size_t points = grid.size[1] * grid.size[2];
  parallel_for(out.shape.batch * grid.size[0], [&](std::size_t plane) {
    const std::size_t sample = plane / grid.size[0];
    std::vector<float> sums(into.channels * points);
    std::array<std::vector<float>, 3> squares{
        std::vector<float>(1), std::vector<float>(grid.size[1]), std::vector<float>(grid.size[2])};
    for (const BatchAtom& atom : std::span(atoms + starts[sample], atoms + starts[sample + 1])) {
      for (int a = 0; a < 3; ++a) {
        for (std::size_t i = 0; i < squares[a].size(); ++i) {
          const double along =
              grid.origin[a] +
              grid.spacing[a] * static_cast<double>(a == 0 ? plane % grid.size[0] : i) -
              atom.position[a];
          squares[a][i] = static_cast<float>(along * along);
        }
      }
      add(atom, squares, sums.data());
    }
    for (std::size_t point = 0; point < points; ++point) {
      for (std::size_t c = 0; c < into.channels; ++c)
        into.cell(plane * points + point)[c] = sums[c * points + point];
    }
  });
}

void coulomb_grids(const MoleculeArrays& molecules, const Grid& grid, const PairLaw& law,
                   const View& out) {
  const auto softening = static_cast<float>(law.softening * law.softening);
  const bool is_plain = !law.squared && !law.screened() && softening >= kTouchingSquared;
  paint_planes(molecules, grid, out, [&](const BatchAtom& atom, const auto& squares, float* sums) {
    const auto charge = static_cast<float>(atom.charge * law.scale);
    const float* along_z = squares[2].data();
    const std::size_t length = squares[2].size();
    for (const float along_y : squares[1]) {
      const float across = squares[0][0] + along_y;
      if (is_plain) {
#pragma omp simd
        for (std::size_t z = 0; z < length; ++z)
          sums[z] += charge / std::sqrt(across + softening + along_z[z]);
      } else {
        for (std::size_t z = 0; z < length; ++z)
          sums[z] += static_cast<float>(atom.charge * law(across + along_z[z]));
      }
      sums += length;
    }
  });
}

// A Gaussian is the product of one along each axis.
void density_grids(const MoleculeArrays& molecules, const Grid& grid, double width,
                   const std::uint32_t* channels, const View& out) {
  constexpr float kVanishing = 25;  // e^-25 counts as zero, which keeps products clear of denormals
  const auto rate = static_cast<float>(1 / (width * width));
  paint_planes(molecules, grid, out, [&](const BatchAtom& atom, auto& squares, float* sums) {
    if (rate * squares[0][0] > kVanishing) return;
    for (std::vector<float>& axis : squares) {
      for (float& value : axis) value = rate * value > kVanishing ? 0 : std::exp(-rate * value);
    }
    const float* along_z = squares[2].data();
    for (std::uint32_t bits = channels[atom.element]; bits != 0; bits &= bits - 1) {
      for (std::size_t y = 0; y < grid.size[1]; ++y) {
        const float across = squares[0][0] * squares[1][y];
        if (across == 0) continue;
        float* line = sums + (std::countr_zero(bits) * grid.size[1] + y) * grid.size[2];
#pragma omp simd
        for (std::size_t z = 0; z < grid.size[2]; ++z) line[z] += across * along_z[z];
      }
    }
  });
}

}  // namespace

}  // namespace darkfield::cpu

darkfield::Pass darkfield::CoulombGrids::forward_on_cpu(const Binding& binding) const {
  return [*this, binding] { cpu::coulomb_grids(binding.work.molecules, grid, law, binding.out); };
}

darkfield::Pass darkfield::DensityGrids::forward_on_cpu(const Binding& binding) const {
  return [*this, binding] {
    cpu::density_grids(binding.work.molecules, grid, width, channels.data(), binding.out);
  };
}
