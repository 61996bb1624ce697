// Launches kernels/nn/molecule_grids.cl.
#include "field/pair_law_opencl.hpp"
#include "nn/ops/molecule_grids.hpp"
#include "nn/ops/view_opencl.hpp"

namespace darkfield {

using namespace opencl;

namespace {

struct GridArgument {
  explicit GridArgument(const Grid& grid) {
    std::ranges::copy(grid.origin, origin.begin());
    std::ranges::copy(grid.spacing, spacing.begin());
  }
  std::array<float, 3> origin{}, spacing{};
};

// A work-item to a grid point.
template <class... Args>
Pass paint(Kernels& kernels, std::string_view name, const std::string& options,
           const Binding& binding, const Grid& grid, const Args&... args) {
  const View& out = binding.out;
  const std::size_t points = out.shape.batch * out.shape.cells();
  return kernels
      .get(name, {"common", "field/common", "nn/storage", "nn/tensor", "nn/molecule_grids"},
           Access::scalar({out}).options() + options, kernels.line())
      .bind_items(points, narrow(points), GridArgument(grid), ViewArgument(out), args...,
                  binding.work.molecules.atoms, binding.work.molecules.starts, *out.array);
}

}  // namespace

Pass CoulombGrids::forward_on_opencl(Device& device, const Binding& binding) const {
  return paint(device.kernels, "coulomb_grids", law_options(law), binding, grid, LawArgument(law),
               static_cast<float>(law.scale));
}

Pass DensityGrids::forward_on_opencl(Device& device, const Binding& binding) const {
  return paint(device.kernels, "density_grids",
               fmt::format(" -DCHANNELS={}", binding.out.shape.channels), binding, grid,
               static_cast<float>(1 / (width * width)), uploaded(binding.work.backend, channels));
}

}  // namespace darkfield
