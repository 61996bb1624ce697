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
        step_(get("pb_step")),
        turn_(get("pb_turn")),
        product_(get("pb_product")),
        step_length_(get("pb_step_length")),
        small_cycle_(get("pb_small_cycle", {{1, 1, 1024}, {1, 1, 1}})),
        sums_(device.queue),
        length_(device.queue) {
    length_.reset(1);
  }

  double cycle(Hierarchy& g) override { return step_and_cycle(g, false); }

  double iterate(Hierarchy& g, float beta, double product) override {
    const uint all = 2 * g.levels[0].black;
    turn_.launch_items(all, all, beta, g.z, g.p);
    multiply(g, g.p, true);
    step_length_.launch_groups(1, static_cast<float>(product), sums_, opencl::narrow(sums_.size()),
                               length_);
    return step_and_cycle(g, true);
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

  // The work-groups' sums are added in float64.
  double step_and_cycle(Hierarchy& g, bool moves) {
    step_.launch_items(slots_of(g.levels[0]), g.levels[0], g.gx, g.gy, g.gz, g.mass, cl_int{moves},
                       length_, g.p, g.z, g.x, g.r);
    descend(g, 0);
    multiply(g, g.r, false);
    found_.resize(sums_.size());
    sums_.download(found_);
    return std::accumulate(found_.begin(), found_.end(), 0.0);
  }

  // A level's first red sweep is done already, and the finest level's last is left to `multiply`.
  void descend(Hierarchy& g, std::size_t index) {
    constexpr std::size_t kSmallSlots = 3072;
    const Level& level = g.levels[index];
    if (slots_of(level) <= kSmallSlots) {
      small_cycle_.launch_groups(1, g.table, cl_int(index), cl_int(g.levels.size()), g.gx, g.gy,
                                 g.gz, g.mass, g.r, g.z);
      return;
    }
    const Level& coarse = g.levels[index + 1];
    const auto relax = [&](int step, bool corrects) {
      relax_.launch_items(slots_of(level), level, coarse, g.gx, g.gy, g.gz, g.mass, g.r, g.z,
                          cl_int{1 - step % 2}, cl_int{corrects});
    };
    for (int step = 0; step < 3; ++step) relax(step, false);
    restrict_.launch_items(count_of(ijk(coarse.nx, coarse.ny, coarse.nz)), level, coarse, g.gx,
                           g.gy, g.gz, g.mass, g.r, g.z);
    descend(g, index + 1);
    for (int step = 0; step < (index == 0 ? 3 : 4); ++step) relax(step, step == 0);
  }

  void multiply(Hierarchy& g, const Array<float>& u, bool applies) {
    constexpr std::size_t kItemsPerUnit = 2048;
    const std::size_t items = std::min(
        slots_of(g.levels[0]), kItemsPerUnit * device_.queue.cl().description.compute_units);
    sums_.reset(ceil_div(items, product_.group()));
    product_.launch_items(items, g.levels[0], g.gx, g.gy, g.gz, g.mass, u, g.z, cl_int{applies},
                          sums_);
  }

  opencl::Device& device_;
  opencl::Kernel &relax_, &restrict_, &step_, &turn_, &product_, &step_length_, &small_cycle_;
  Array<float> sums_, length_;
  std::vector<float> found_;
};

}  // namespace

std::unique_ptr<MultigridOps> MultigridOps::on_opencl(opencl::Device& device) {
  return std::make_unique<DeviceMultigrid>(device);
}

}  // namespace darkfield::pb
