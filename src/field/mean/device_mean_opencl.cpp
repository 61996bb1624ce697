// Launches the kernels of a mean over frames.
#include "device/opencl/kernels.hpp"
#include "field/mean/device_mean.hpp"

namespace darkfield::opencl {
namespace {

class KernelMean final : public MeanOps {
 public:
  explicit KernelMean(Kernels& kernels) : kernels_(kernels) {}

  void pick(const Array<float>& values, const Array<std::uint32_t>& indices,
            Array<float>& out) override {
    kernels_.get("pick_values", {"field/mean"}, "", kernels_.line())
        .launch_items(indices.size(), values, indices, narrow(indices.size()), out);
  }

  void add_frame(const Array<float>& frame, std::size_t earlier, Array<float>& mean,
                 Array<float>* squares) override {
    kernels_.get("add_frame", {"field/mean"}, "", kernels_.line())
        .launch_items(frame.size(), frame, narrow(frame.size()), narrow(earlier), mean,
                      squares != nullptr ? *squares : mean, cl_int{squares != nullptr});
  }

 private:
  Kernels& kernels_;
};

}  // namespace
}  // namespace darkfield::opencl

std::unique_ptr<darkfield::MeanOps> darkfield::MeanOps::on_opencl(opencl::Device& device) {
  return std::make_unique<opencl::KernelMean>(device.kernels);
}
