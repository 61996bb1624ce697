// Vectorised activations, and the epilogue of the CPU's convolutions.
#include "device/cpu/simd_targets.hpp"
#include "nn/convolution/convolution_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/convolution/epilogue_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "nn/ops/exponential-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

template <Activation kKind>
HWY_INLINE Vector activated(Vector x) {
  using enum Activation;
  if constexpr (kKind == leaky) return rectify(x, splat(0.1F));
  if constexpr (kKind == relu) return hn::Max(splat(0), x);
  if constexpr (kKind == relu6) return hn::Min(splat(6), hn::Max(splat(0), x));
  if constexpr (kKind == ramp) return hn::MulAdd(x, splat(0.1F), hn::Max(splat(0), x));
  if constexpr (kKind == tanh) return hn::Tanh(Floats(), x);
  if constexpr (kKind == logistic || kKind == swish) {
    const Vector power = bounded_exp(x), gate = power / (power + splat(1));
    return kKind == swish ? x * gate : gate;
  }
  if constexpr (kKind == mish) {
    // tanh(log(1 + p)) = n / (n + 2), with n = p (p + 2).
    const Vector power = bounded_exp(x), n = power * (power + splat(2));
    return x * (n / (n + splat(2)));
  }
  return x;
}

// values = activation(values + addends), where `addends` may be null.
template <Activation kKind>
void activate_run(float* values, const float* addends, std::size_t count) {
  for (std::size_t i = 0; i < count; i += kLanes) {
    const Part part(count - i);
    Vector x = part.load(values + i);
    if (addends != nullptr) x = x + part.load(addends + i);
    part.store(activated<kKind>(x), values + i);
  }
}

void add_and_activate(Activation activation, const HostView& tensor, const HostView& addend,
                      Interval cells, Interval channels) {
  using enum Activation;
  static constexpr std::array kRuns{
      activate_run<linear>, activate_run<leaky>,    activate_run<relu>,
      activate_run<relu6>,  activate_run<logistic>, activate_run<tanh>,
      activate_run<mish>,   activate_run<swish>,    activate_run<ramp>};
  const bool adds = addend.data != nullptr;
  const bool dense = tensor.pitch == channels.size() && (!adds || addend.pitch == tensor.pitch);
  const std::size_t at_once = dense ? cells.size() : 1;
  for (std::size_t cell = cells.first; cell < cells.end; cell += at_once) {
    kRuns[static_cast<int>(activation)](tensor.cell(cell) + channels.first,
                                        adds ? addend.cell(cell) + channels.first : nullptr,
                                        at_once * channels.size());
  }
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {

HWY_EXPORT(add_and_activate);

void activate(Activation activation, const HostView& tensor, Interval cells, Interval channels) {
  if (activation != Activation::linear)
    HWY_DYNAMIC_DISPATCH(add_and_activate)(activation, tensor, {}, cells, channels);
}

Epilogue::Epilogue(const Convolution& convolution, const View& residual, const View& out)
    : out_(out), residual_(residual), last_(convolution.last) {
  if (convolution.activation == Activation::leaky) {
    slope_ = 0.1F;
  } else if (convolution.activation == Activation::relu) {
    slope_ = 0;
  } else {
    remaining_ = convolution.activation;
  }
}

void Epilogue::finish(Interval cells, Interval channels) const {
  activate(remaining_, out_, cells, channels);
  if (residual_.data != nullptr || last_ != Activation::linear)
    HWY_DYNAMIC_DISPATCH(add_and_activate)(last_, out_, residual_, cells, channels);
}

}  // namespace darkfield::cpu
#endif
