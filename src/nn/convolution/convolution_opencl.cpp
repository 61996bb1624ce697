// The OpenCL convolutions: implicit GEMM and Winograd, and the choice among all.
#include "nn/convolution/convolution_opencl.hpp"

#include <numeric>

#include "base/memory.hpp"
#include "base/threads.hpp"

namespace darkfield::opencl {
namespace {

// A first layer of even stride is padded to four channels. With taps of zeros that make its window
// start and end on even cells, it is fetched two cells at a time.
Convolution paired(const Convolution& c, Convolution regrouped) {
  Window& w = regrouped.window;
  if (c.in.channels >= 4 || regrouped.in.channels != 4 || w.dilation[2] != 1 ||
      (w.stride[2] | c.in.space[2]) % 2 != 0)
    return regrouped;
  w.size[2] = round_up(w.size[2] + w.before[2] % 2, 2);
  w.before[2] += w.before[2] % 2;
  return regrouped;
}

class ImplicitGemm final : public BoundConvolution {
 public:
  ImplicitGemm(Products& products, const Convolution& c, const Filters& filters,
               std::size_t spare_bytes)
      : c_(c),
        bias_(products.queue),
        product_(products, c, paired(c, products.regrouped(c)), spare_bytes) {
    product_.load(filters.weights, WeightLayout::as_given(c));
    bias_.upload(filters.bias);
  }

  Pass pass(const View& in, const View* residual, const View& out,
            const Array<float>& /*scratch*/) override {
    View batch = in;
    batch.shape.batch = out.shape.batch;
    return product_.pass(batch, product_.group_channels(), Epilogue::of(c_, bias_, residual, out));
  }

  Pass fused_pass(const View& in, const FusedOutputs& outputs) override {
    const bool pools = outputs.resampling == FusedOutputs::Resampling::pooled;
    if (pools && outputs.factor != Size3{c_.axes() == 3 ? 2U : 1U, 2, 2}) return {};
    return product_.pass(in, product_.group_channels(), {outputs, &bias_, c_.activation});
  }

  Pass reload(const Array<float>& values, const WeightLayout& layout) override {
    return product_.reload(values, layout);
  }

 private:
  Convolution c_;
  Array<float> bias_;
  TiledConvolution product_;
};

// The 36 products of a patch are a pointwise convolution in 36 groups.
class Winograd final : public BoundConvolution {
 public:
  static constexpr std::size_t kProducts = 36;

  static bool suits(const Convolution& c) {
    const Window& w = c.window;
    return w.size == Size3{1, 3, 3} && volume(w.stride) == 1 && volume(w.dilation) == 1 &&
           storage_of(c.precision) == Storage::float32 && c.groups == 1 && c.in.space[0] == 1 &&
           c.out.space[0] == 1 && (c.in.channels | c.out.channels) % 4 == 0;
  }
  static std::size_t patches(const Shape& out) {
    return ceil_div(out.space[1], 4) * ceil_div(out.space[2], 4);
  }
  static std::size_t scratch_for(const Convolution& c) {
    return kProducts * c.out.batch * patches(c.out) * (c.in.channels + c.out.channels);
  }
  static std::size_t extra_bytes(const Convolution& c) {
    return sizeof(float) * (scratch_for(c) + (kProducts - 9) * c.in.channels * c.out.channels);
  }

  Winograd(Products& on, const Convolution& c, const Filters& filters)
      : kernels_(on.kernels), c_(c), bias_(on.queue), product_(on, products(c), products(c), 0) {
    const std::size_t channels = c.in.channels;
    HostArray<float> transformed(kProducts * c.out.channels * channels);
    parallel_for(c.out.channels, [&](std::size_t filter) {
      for (std::size_t product = 0; product < kProducts; ++product)
        transform(product, &filters.weights[filter * c.filter_size()],
                  {&transformed[(product * c.out.channels + filter) * channels], channels});
    });
    product_.load(transformed, WeightLayout::as_given(products(c)));
    bias_.upload(filters.bias);
  }

  std::size_t scratch() const override { return scratch_for(c_); }

  Pass pass(const View& in, const View* residual, const View& out,
            const Array<float>& scratch) override {
    const std::size_t count = out.shape.batch * patches(c_.out), channels = c_.in.channels,
                      filters = c_.out.channels;
    const auto [depth, height, width] = triple(c_.out.space);
    const Triple grid{(height + 3) / 4, (width + 3) / 4, cl_int(count)};
    const Epilogue e = Epilogue::of(c_, bias_, residual, out);
    // The products come first in the scratch space, and the transformed input after them.
    const std::size_t input_at = kProducts * count * filters;
    const Pass transform_input =
        kernel("winograd_in", e.options(filters))
            .bind_items(count * channels, ViewArgument(in), WindowArgument(c_.window), grid,
                        *in.array, scratch, narrow(input_at));
    Shape transformed = products(c_).in;
    transformed.batch = out.shape.batch;
    const Pass multiply = product_.pass({&scratch, input_at, channels, transformed},
                                        count * channels, Epilogue::bare(count, filters, scratch));
    const Pass transform_output =
        kernel("winograd_out", e.options(filters))
            .bind_items(count * filters / e.access(filters).width, grid, height, width, scratch,
                        e.argument(filters), bias_, e.residual.array, *out.array);
    return in_order({transform_input, multiply, transform_output});
  }

 private:
  // Always in fp32: the transforms would magnify the rounding of tf32.
  static Convolution products(const Convolution& c) {
    const Size3 space{1, 1, patches(c.out)};
    return {.in = {c.in.batch, kProducts * c.in.channels, space},
            .out = {c.out.batch, kProducts * c.out.channels, space},
            .window = {},
            .groups = kProducts};
  }

  // One of the 36 entries of G g Gᵀ, for each channel's 3 x 3 weights g.
  static void transform(std::size_t product, const float* weights, std::span<float> row) {
    constexpr std::array<Vec3, 6> kG{{{1 / 4.0, 0, 0},
                                      {-1 / 6.0, -1 / 6.0, -1 / 6.0},
                                      {-1 / 6.0, 1 / 6.0, -1 / 6.0},
                                      {1 / 24.0, 1 / 12.0, 1 / 6.0},
                                      {1 / 24.0, -1 / 12.0, 1 / 6.0},
                                      {0, 0, 1}}};
    std::array<double, 9> factors{};
    for (int n = 0; n < 9; ++n) factors[n] = kG[product / 6][n / 3] * kG[product % 6][n % 3];
    for (float& value : row) {
      value = static_cast<float>(std::inner_product(factors.begin(), factors.end(), weights, 0.0));
      weights += factors.size();
    }
  }

  Kernel& kernel(std::string_view name, const std::string& options) {
    return kernels_.get(name, {"common", "nn/storage", "nn/tensor", "nn/epilogue", "nn/winograd"},
                        options, kernels_.line());
  }

  Kernels& kernels_;
  Convolution c_;
  Array<float> bias_;
  TiledConvolution product_;
};

// The transforms are memory-bound, so Winograd wins only with many channels, and never against
// tensor cores. Patches that overhang the edge are wasted work.
bool winograd_is_faster(const Convolution& c, const Products& products) {
  const double channels = 2.0 * c.in.channels * c.out.channels / (c.in.channels + c.out.channels);
  const double used = static_cast<double>(c.out.cells()) / (16.0 * Winograd::patches(c.out));
  return !products.has_tensor_cores(c.precision) &&
         channels * used >= products.kernels.tuning().of<NetworkTuning>().winograd_channels &&
         c.out.batch * Winograd::patches(c.out) >= 48;
}

}  // namespace

std::unique_ptr<BoundConvolution> bind_own_convolution(Products& products, const Convolution& c,
                                                       const Filters& filters,
                                                       ConvolutionMethod method,
                                                       std::size_t spare_bytes) {
  const DeviceDescription& device = products.queue.cl().description;
  if (is_for_depthwise_kernels(c)) return bind_depthwise(products, c, filters, false);
  if (device.max_group < kSmallestTile.group) return nullptr;
  const bool wanted = method == ConvolutionMethod::winograd ||
                      (method == ConvolutionMethod::automatic && winograd_is_faster(c, products));
  const std::size_t largest = std::min<std::size_t>(device.max_buffer_bytes, std::size_t{8} << 30);
  if (wanted && Winograd::suits(c) &&
      Winograd::extra_bytes(c) <= std::min(spare_bytes, largest - 1))
    return std::make_unique<Winograd>(products, c, filters);
  return std::make_unique<ImplicitGemm>(products, c, filters, spare_bytes);
}

}  // namespace darkfield::opencl
