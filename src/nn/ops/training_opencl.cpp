// Launches the kernels of training, other than the weights' gradient.
#include <bit>
#include <numeric>

#include "nn/ops/view_opencl.hpp"

namespace darkfield::opencl {
namespace {

struct SumsArgument {
  cl_uint cells, channels, lanes, parts;
};

class DeviceTraining final : public TrainingOps {
 public:
  DeviceTraining(Queue& queue, Kernels& kernels)
      : queue_(queue), kernels_(kernels), scratch_(queue) {}

  std::unique_ptr<BoundWeightGradient> bind_weight_gradient(
      const Convolution& convolution) override {
    return opencl::bind_weight_gradient(queue_, kernels_, convolution, scratch_);
  }

  void unfold_back(const Array<float>& matrix, const Window& window, const Size3& out_space,
                   std::size_t groups, const View& in_gradient) override {
    const std::size_t channels = in_gradient.shape.channels,
                      length = channels * volume(window.size);
    launch("unfold_back", in_fours({in_gradient}) && channels / groups % 4 == 0, in_gradient,
           ViewArgument({&matrix, 0, length, {1, length, out_space}}), WindowArgument(window),
           narrow(groups), ViewArgument(in_gradient), matrix, *in_gradient.array);
  }

  void normalize(const Normalization& n, bool learning, const View& sums,
                 const Array<float>& values, const Array<float>& kept, const View& out) override {
    const bool fours = in_fours({out});
    SumsArgument s{1, narrow(out.shape.channels), 0, 0};
    if (n.batch_norm && learning) s = sum_channels(false, n, sums, kept, out);
    norm_kernel("keep_moments", false)
        .launch_groups(s.channels, s, cl_int{n.batch_norm}, narrow(n.biases),
                       float{Normalization::kEpsilon}, float{Normalization::kRolling}, *sums.array,
                       s.parts > 0 ? scratch_ : kept, values, kept);
    const std::size_t items = out.shape.count() / (fours ? 4 : 1);
    norm_kernel("normalize_forward", fours)
        .launch_items(items, narrow(items), formula(n.activation), ViewArgument(out), *sums.array,
                      kept, *out.array);
  }

  void normalize_back(const Normalization& n, const View& sums, const Array<float>& kept,
                      const View& gradient, const Array<float>& gradients) override {
    const SumsArgument s = sum_channels(true, n, sums, kept, gradient);
    norm_kernel("keep_gradients", false)
        .launch_groups(s.channels, s, cl_int{n.batch_norm}, narrow(n.biases), scratch_, gradients,
                       kept);
    if (!n.batch_norm) return;
    const bool fours = in_fours({gradient});
    const std::size_t items = gradient.shape.count() / (fours ? 4 : 1);
    norm_kernel("batch_norm_back", fours)
        .launch_items(items, narrow(items), ViewArgument(gradient), *sums.array, kept,
                      *gradient.array);
  }

  void activate_back(Activation activation, const View& in, const View& gradient) override {
    launch("activate_back", in_fours({in, gradient}), gradient, formula(activation),
           ViewArgument(in), ViewArgument(gradient), *in.array, *gradient.array);
  }

  void operand_back(const View& out_gradient, const Operand& operand) override {
    launch("operand_back", in_fours({out_gradient, operand.view}) && !operand.one_channel,
           operand.view, ViewArgument(out_gradient), OperandArgument(operand), *out_gradient.array,
           *operand.view.array);
  }

  void max_pool_back(const View& in, const Window& window, const View& out,
                     const View& out_gradient, const View& in_gradient) override {
    const bool fours = in_fours({in, out_gradient, in_gradient});
    scratch_.reset(out.shape.count());
    launch("find_winners", fours, out, ViewArgument(in), WindowArgument(window), ViewArgument(out),
           *in.array, scratch_);
    launch("max_pool_back", fours, in_gradient, ViewArgument(out_gradient), WindowArgument(window),
           ViewArgument(in_gradient), scratch_, *out_gradient.array, *in_gradient.array);
  }

  void softmax_back(const View& out, std::size_t groups, float temperature,
                    const View& out_gradient, const View& in_gradient) override {
    kernels_
        .get("softmax_back", {"common", "nn/tensor", "reduce", "nn/reductions"},
             width_option(false), kernels_.line())
        .launch_groups(out.shape.batch * groups, ViewArgument(out), ViewArgument(out_gradient),
                       ViewArgument(in_gradient), narrow(groups), temperature, *out.array,
                       *out_gradient.array, *in_gradient.array);
  }

  void dropout(const View& in, float probability, std::uint32_t key, const View& out) override {
    launch("dropout", false, out, ViewArgument(in), ViewArgument(out), key,
           static_cast<cl_uint>(0x1p32 * probability), 1 / (1 - probability), *in.array,
           *out.array);
  }

 private:
  Kernel& norm_kernel(std::string_view name, bool fours) {
    return kernels_.get(name, {"common", "nn/tensor", "reduce", "nn/normalization"},
                        width_option(fours), kernels_.line());
  }
  template <class... Args>
  void launch(std::string_view name, bool fours, const View& target, const Args&... args) {
    launch_on_values(kernels_, name, "nn/gradients", fours, target.shape.count(), args...);
  }

  // The first stage of the sums over a batch, into the scratch space.
  SumsArgument sum_channels(bool back, const Normalization& n, const View& sums,
                            const Array<float>& kept, const View& view) {
    constexpr std::size_t kFewestCells = 4, kMostCells = 512, kGroupsToAUnit = 16;
    const bool fours = in_fours({view});
    Kernel& kernel = norm_kernel("channel_sums", fours);
    const std::size_t cells = view.shape.batch * view.shape.cells(),
                      runs = view.shape.channels / (fours ? 4 : 1);
    const std::size_t lanes = std::min({std::bit_ceil(runs), kernel.group(), std::size_t{32}});
    const std::size_t across = ceil_div(runs, lanes),
                      rounds = ceil_div(cells, kernel.group() / lanes);
    const std::size_t parts =
        std::clamp(kGroupsToAUnit * queue_.cl().description.compute_units / across,
                   ceil_div(rounds, kMostCells), ceil_div(rounds, kFewestCells));
    const SumsArgument s{narrow(cells), narrow(view.shape.channels), narrow(lanes), narrow(parts)};
    scratch_.reset(2 * parts * s.channels);
    kernel.launch_groups(across * parts, s, cl_int{back}, formula(n.activation), ViewArgument(view),
                         *sums.array, kept, *view.array, scratch_);
    return s;
  }

  Queue& queue_;
  Kernels& kernels_;
  Array<float> scratch_;  // holds nothing from one operator to the next
};

}  // namespace

}  // namespace darkfield::opencl

std::unique_ptr<darkfield::TrainingOps> darkfield::TrainingOps::on_opencl(opencl::Device& device) {
  return std::make_unique<opencl::DeviceTraining>(device.queue, device.kernels);
}
