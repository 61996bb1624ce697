// Launches the kernel of ion placement, and finishes its search on the host.
#include <vector>

#include "field/ions/ion_placement.hpp"
#include "field/pair_law_opencl.hpp"

namespace darkfield::opencl {
namespace {

class DeviceIons final : public IonOps {
 public:
  DeviceIons(Queue& queue, Kernels& kernels) : queue_(queue), kernels_(kernels), by_group_(queue) {}

  Lowest update(const IonPass& pass, const PairLaw& law, Array<float>& potential,
                Array<std::uint8_t>& blocked) override {
    constexpr std::size_t kItemsPerUnit = 2048;  // fills a compute unit; each then loops
    Kernel& kernel = kernels_.get("update_ions", {"common", "field/common", "field/ions"},
                                  law_options(law), kernels_.line());
    const std::size_t items =
        std::min(potential.size(), kItemsPerUnit * queue_.cl().description.compute_units);
    found_.resize(ceil_div(items, kernel.group()));
    by_group_.reset(found_.size());
    kernel.launch_items(items, pass, LawArgument(law), potential, blocked, by_group_);
    by_group_.download(found_);
    Lowest lowest;
    for (const Lowest& part : found_) lowest.consider(part);
    return lowest;
  }

 private:
  Queue& queue_;
  Kernels& kernels_;
  Array<Lowest> by_group_;
  std::vector<Lowest> found_;
};

}  // namespace

}  // namespace darkfield::opencl

std::unique_ptr<darkfield::IonOps> darkfield::IonOps::on_opencl(opencl::Device& device) {
  return std::make_unique<opencl::DeviceIons>(device.queue, device.kernels);
}
