// Launches the kernels of kernels/field/pb/multigrid.cl.
#include <numeric>

#include "device/opencl/kernels.hpp"
#include "field/pb/multigrid.hpp"

namespace darkfield::pb {
namespace {

class DeviceMultigrid final : public MultigridOps {
 public:
  explicit DeviceMultigrid(opencl::Device& device)
      : device_(device),
        relax_(get("pb_relax")),
        restrict_(get("pb_restrict")),
        prolong_(get("pb_prolong")),
        step_(get("pb_step")),
        turn_(get("pb_turn")),
        product_(get("pb_product")),
        small_cycle_(get("pb_small_cycle", {{1, 1, 1024}, {1, 1, 1}})),
        sums_(device.queue) {}

  double step_and_cycle(Hierarchy& g, float alpha) override {
    const uint all = 2 * g.levels[0].black;
    if (alpha != 0) step_.launch_items(all, all, alpha, g.p, g.z, g.x, g.r);
    cycle(g, 0);
    return product(g, g.r, false);
  }

  double turn(Hierarchy& g, float beta) override {
    const uint all = 2 * g.levels[0].black;
    turn_.launch_items(all, all, beta, g.z, g.p);
    return product(g, g.p, true);
  }

 private:
  opencl::Kernel& get(std::string_view name, const TileShape& shape) {
    return device_.kernels.get(
        name, {"common", "reduce", "field/pb/dialect", "field/pb/types", "field/pb/multigrid"}, "",
        shape);
  }
  opencl::Kernel& get(std::string_view name) { return get(name, device_.kernels.line()); }

  static std::size_t slots_of(const Level& level) {
    return std::size_t(level.nx) * level.ny * level.pitch;
  }

  void cycle(Hierarchy& g, std::size_t index) {
    constexpr std::size_t kSmallSlots = 3072;
    const Level& level = g.levels[index];
    if (slots_of(level) <= kSmallSlots) {
      small_cycle_.launch_groups(1, g.table, cl_int(index), cl_int(g.levels.size()), g.gx, g.gy,
                                 g.gz, g.mass, g.r, g.z);
      return;
    }
    const Level& coarse = g.levels[index + 1];
    const auto relax = [&](cl_int colour, cl_int fresh) {
      relax_.launch_items(slots_of(level), level, g.gx, g.gy, g.gz, g.mass, g.r, g.z, colour,
                          fresh);
    };
    for (int sweep = 0; sweep < 4; ++sweep) relax(sweep % 2, sweep == 0 ? 1 : 0);
    restrict_.launch_items(count_of(ijk(coarse.nx, coarse.ny, coarse.nz)), level, coarse, g.gx,
                           g.gy, g.gz, g.mass, g.r, g.z);
    cycle(g, index + 1);
    prolong_.launch_items(slots_of(level), level, coarse, g.z);
    for (int sweep = 1; sweep <= 4; ++sweep) relax(sweep % 2, 0);
  }

  // The work-groups' sums are added in float64.
  double product(Hierarchy& g, const Array<float>& u, bool applies) {
    constexpr std::size_t kItemsPerUnit = 4096;
    const std::size_t items = std::min(
        slots_of(g.levels[0]), kItemsPerUnit * device_.queue.cl().description.compute_units);
    found_.resize(ceil_div(items, product_.group()));
    sums_.reset(found_.size());
    product_.launch_items(items, g.levels[0], g.gx, g.gy, g.gz, g.mass, u, g.z, cl_int{applies},
                          sums_);
    sums_.download(found_);
    return std::accumulate(found_.begin(), found_.end(), 0.0);
  }

  opencl::Device& device_;
  opencl::Kernel &relax_, &restrict_, &prolong_, &step_, &turn_, &product_, &small_cycle_;
  Array<float> sums_;
  std::vector<float> found_;
};

}  // namespace

std::unique_ptr<MultigridOps> MultigridOps::on_opencl(opencl::Device& device) {
  return std::make_unique<DeviceMultigrid>(device);
}

}  // namespace darkfield::pb
