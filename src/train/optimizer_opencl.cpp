// Launches kernels/train/optimizer.cl.
#include <numeric>

#include "device/opencl/kernels.hpp"
#include "train/optimizer_ops.hpp"

namespace darkfield::opencl {
namespace {

constexpr std::size_t kEach = 4;

class DeviceOptimizer final : public OptimizerOps {
 public:
  DeviceOptimizer(Queue& queue, Kernels& kernels)
      : clear_(find(kernels, "clear")),
        scale_(find(kernels, "scale")),
        sum_of_squares_(find(kernels, "sum_of_squares")),
        update_(find(kernels, "update")),
        sums_(queue) {}

  void clear(const Array<float>& values) override {
    clear_.launch_items(ceil_div(values.size(), kEach), narrow(values.size()), values);
  }

  void scale(const Array<float>& values, float factor) override {
    scale_.launch_items(ceil_div(values.size(), kEach), narrow(values.size()), factor, values);
  }

  double sum_of_squares(const Array<float>& values) override {
    std::vector<float> sums(std::clamp<std::size_t>(values.size() / 2048, 1, 1024));
    sums_.reset(sums.size());
    sum_of_squares_.launch_groups(sums.size(), narrow(values.size()), values, sums_);
    sums_.download(sums);
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  void update(const Update& update, std::size_t first_value, std::size_t count,
              const Parameters& parameters, const Array<float>& first,
              const Array<float>& second) override {
    update_.launch_items(ceil_div(count, kEach), narrow(count), narrow(first_value), update,
                         parameters.values, parameters.gradients, first, second);
  }

 private:
  static Kernel& find(Kernels& kernels, std::string_view name) {
    return kernels.get(name, {"reduce", "train/optimizer"}, fmt::format(" -DEACH={}", kEach),
                       kernels.line());
  }

  Kernel &clear_, &scale_, &sum_of_squares_, &update_;
  Array<float> sums_;
};

}  // namespace
}  // namespace darkfield::opencl

std::unique_ptr<darkfield::OptimizerOps> darkfield::OptimizerOps::on_opencl(
    opencl::Device& device) {
  return std::make_unique<opencl::DeviceOptimizer>(device.queue, device.kernels);
}
