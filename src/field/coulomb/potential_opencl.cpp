// Launches the kernels of the direct and the fast potential.
#include "field/coulomb/potential_ops.hpp"
#include "field/pair_law_opencl.hpp"
#include "field/tuning.hpp"

namespace darkfield::opencl {
namespace {

// The struct of kernels/field/band.cl.
struct ProductArgument {
  cl_uint rows, columns, width, weights_at, firsts_at, outer, inner;
  cl_int accumulate;
};

std::size_t blocks_over(const Lattice& lattice, const TileShape& shape) {
  std::size_t blocks = 1;
  for (int a = 0; a < 3; ++a) blocks *= ceil_div(lattice.size[a], shape.group[a] * shape.tile[a]);
  return blocks;
}

std::string field_option(const Array<float>* electric) {
  return fmt::format(" -DFIELD={:d}", electric != nullptr);
}

class DevicePotential final : public PotentialOps {
 public:
  DevicePotential(Queue& queue, Kernels& kernels)
      : queue_(queue), kernels_(kernels), roots_(queue) {}

  void direct(const Array<Particle>& atoms, Range range, const PairLaw& law, const Lattice& targets,
              Array<float>& out) override {
    Kernel& kernel = kernels_.get(
        "direct_grid", {"common", "field/common", "field/tile", "field/keep", "field/direct_grid"},
        law_options(law), kernels_.tuning().of<FieldTuning>().direct);
    kernel.launch_groups(blocks_over(targets, kernel.shape()), atoms, narrow(range.first),
                         narrow(range.count), LawArgument(law), targets, out);
  }

  void direct(const Array<Particle>& atoms, Range range, const PairLaw& law,
              const Array<Particle>& targets, Array<float>& out) override {
    at_points(" -DFIELD=0", atoms, range, law, targets, out);
  }

  void field(const Array<Particle>& atoms, Range range, const PairLaw& law,
             const Array<Particle>& targets, Array<float>& out) override {
    at_points(" -DFIELD=1", atoms, range, law, targets, out);
  }

  void add_near(const CellList& cells, const NearField& near, const Lattice& targets,
                Array<float>& out) override {
    Kernel& kernel = kernels_.get("near_grid",
                                  {"common", "field/common", "field/tile", "field/keep",
                                   "field/walk", "field/cells", "field/near", "field/near_grid"},
                                  near_options(near), kernels_.tuning().of<FieldTuning>().near);
    kernel.launch_groups(blocks_over(targets, kernel.shape()), cells.atoms, cells.starts,
                         cells.layout, NearArgument(near), LawArgument(near.law), targets, out);
  }

  void add_near(const CellList& cells, const NearField& near, const Array<Particle>& targets,
                Array<float>& out, Array<float>* electric) override {
    kernels_
        .get("near_points",
             {"common", "field/common", "field/keep", "field/walk", "field/cells", "field/near",
              "field/near_points"},
             near_options(near) + field_option(electric), kernels_.line())
        .launch_items(targets.size(), cells.atoms, cells.starts, cells.layout, NearArgument(near),
                      LawArgument(near.law), targets, narrow(targets.size()), out,
                      electric != nullptr ? *electric : out);
  }

  void spread(const CellList& cells, const Lattice& mesh, int order, Array<float>& out) override {
    constexpr std::size_t kSide = 8;  // of a group's cube, as in the kernel
    kernels_
        .get("spread",
             {"common", "field/common", "field/keep", "field/walk", "field/cells", "field/spline",
              "field/spread"},
             fmt::format(" -DORDER={}", order), kernels_.line(kSide * kSide))
        .launch_groups(blocks_over(mesh, {{kSide, kSide, kSide}, {1, 1, 1}}), cells.atoms,
                       cells.starts, cells.layout, mesh, out);
  }

  void interpolate(const Array<float>& values, const Lattice& mesh, int order,
                   const Array<Particle>& targets, Array<float>& out,
                   Array<float>* electric) override {
    kernels_
        .get("interpolate",
             {"common", "field/common", "field/spline", "field/gather_nodes", "field/interpolate"},
             fmt::format(" -DORDER={}", order) + field_option(electric), kernels_.line())
        .launch_items(targets.size(), values, mesh, targets, narrow(targets.size()), out,
                      electric != nullptr ? *electric : out);
  }

  void multiply(const AxisProduct& product, const Array<float>& in, Array<float>& out) override {
    const Band& band = product.band;
    const std::size_t block = product.set.block_rows();
    const bool along_z = product.inner == 1;
    const std::size_t items = along_z ? ceil_div(product.outer, block) * band.rows
                                      : product.outer * ceil_div(band.rows, block) * product.inner;
    const ProductArgument argument{narrow(band.rows),      narrow(band.columns),
                                   narrow(band.width),     narrow(band.weights_at),
                                   narrow(band.firsts_at), narrow(product.outer),
                                   narrow(product.inner),  product.accumulate ? 1 : 0};
    // A dense product is tiled if that leaves enough work-groups to fill the device.
    constexpr std::size_t kLines = 128, kRows = 32, kGroupsPerUnit = 2;
    const std::size_t groups =
        ceil_div(product.outer * product.inner, kLines) * ceil_div(band.rows, kRows);
    if (band.width == band.columns && block == 8 && kernels_.line(kLines).group[2] == kLines &&
        groups >= kGroupsPerUnit * queue_.cl().description.compute_units) {
      Kernel& kernel =
          kernels_.get("dense_product", {"field/band", "field/dense"},
                       fmt::format(" -DROWS=8 -DALONG={:d}", along_z), kernels_.line(kLines));
      if (kernel.group() == kLines)
        return kernel.launch_groups(groups, product.set.weights(), argument, in, out);
    }
    kernels_
        .get(along_z ? "band_along" : "band_across", {"field/band"},
             fmt::format(" -DROWS={}", block), kernels_.line())
        .launch_items(items, product.set.weights(), product.set.firsts(), argument, in, out);
  }

  double take_roots() override {
    constexpr std::size_t kChains = 8, kItemsPerUnit = 16384;
    const cl_uint rounds = queue_.cl().description.is_gpu ? 8192 : 512;
    Kernel& kernel = kernels_.get("take_roots", {"common", "field/common", "field/roots"},
                                  fmt::format(" -DCHAINS={}", kChains), kernels_.line());
    roots_.reset(round_up(kItemsPerUnit * queue_.cl().description.compute_units, kernel.group()));
    kernel.launch_items(roots_.size(), rounds, roots_);
    return static_cast<double>(roots_.size() * kChains) * rounds;
  }

 private:
  void at_points(const char* option, const Array<Particle>& atoms, Range range, const PairLaw& law,
                 const Array<Particle>& targets, Array<float>& out) {
    Kernel& kernel =
        kernels_.get("direct_points", {"common", "field/common", "field/direct_points"},
                     law_options(law) + option, kernels_.line());
    kernel.launch_items(targets.size(), atoms, narrow(range.first), narrow(range.count),
                        LawArgument(law), targets, narrow(targets.size()), out);
  }

  Queue& queue_;
  Kernels& kernels_;
  Array<float> roots_;
};

}  // namespace

}  // namespace darkfield::opencl

std::unique_ptr<darkfield::PotentialOps> darkfield::PotentialOps::on_opencl(
    opencl::Device& device) {
  return std::make_unique<opencl::DevicePotential>(device.queue, device.kernels);
}
