// Sums and products of two tensors, each perhaps cropped, stretched or broadcast.
#include <numeric>

#include "device/cpu/simd_targets.hpp"
#include "nn/convolution/convolution_cpu.hpp"
#include "nn/ops/combine.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/ops/combine_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "device/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

// Reads an operand along the lines of the output.
class Reader {
 public:
  Reader(const Operand& operand, const HostView& view) : operand_(operand), view_(view) {}

  // Whether the operand is contiguous along a line of the output.
  bool is_contiguous_for(const HostView& out) const {
    return view_.data == nullptr || (is_identity_map(operand_) && view_.space == out.space &&
                                     view_.channels == out.channels && view_.pitch == out.channels);
  }

  void seek_line(const Line& line) {
    const std::size_t x = index(0, line.x), y = index(1, line.y);
    const bool inside = view_.data != nullptr && x < view_.space[0] && y < view_.space[1];
    line_ = inside ? view_.line(line.sample, x, y) : nullptr;
  }

  // `cells` exceeds 1 only for a contiguous operand.
  HWY_INLINE void seek_cell(std::size_t z, std::size_t cells) {
    const std::size_t at = index(2, z);
    const bool inside = line_ != nullptr && at < view_.space[2];
    cell_ = inside ? line_ + at * view_.pitch : nullptr;
    length_ = inside && !operand_.one_channel ? view_.channels * cells : 0;
    rest_ = inside && operand_.one_channel ? *cell_ * operand_.scale : 0;
  }

  HWY_INLINE Vector read(std::size_t channel) const {
    if (channel + kLanes <= length_) return load(cell_ + channel) * splat(operand_.scale);
    if (channel >= length_) return splat(rest_);
    return Part(length_ - channel).load(cell_ + channel) * splat(operand_.scale);
  }

 private:
  // SIZE_MAX for an output that reads nothing.
  HWY_INLINE std::size_t index(int axis, std::size_t output) const {
    const std::size_t repeat = operand_.repeat[axis], scaled = output * operand_.step[axis];
    if (repeat == 1) return scaled + operand_.start[axis];
    if (operand_.sparse && output % repeat != 0) return SIZE_MAX;
    return scaled / repeat + operand_.start[axis];
  }

  Operand operand_;
  HostView view_;
  const float* line_ = nullptr;
  const float* cell_ = nullptr;
  std::size_t length_ = 0;
  float rest_ = 0;  // the value past `length_`
};

void combine_lines(const Combination& combination, const HostView& a_view, const HostView& b_view,
                   Interval lines, const HostView& out) {
  Reader a(combination.a, a_view), b(combination.b, b_view);
  const bool dense =
      out.pitch == out.channels && a.is_contiguous_for(out) && b.is_contiguous_for(out);
  const std::size_t width = out.space[2], cells = dense ? width : 1, length = cells * out.channels;
  const bool multiply = combination.multiply;
  const Vector shift = splat(combination.shift);
  Line line(lines.first, out.space);
  for (std::size_t i = lines.first; i < lines.end; ++i, line.advance(out.space)) {
    a.seek_line(line);
    b.seek_line(line);
    for (std::size_t z = 0; z < width; z += cells) {
      a.seek_cell(z, cells);
      b.seek_cell(z, cells);
      float* into = out.cell(i * width + z);
      for (std::size_t c = 0; c < length; c += kLanes) {
        const Vector x = a.read(c), y = b.read(c);
        Part(length - c).store((multiply ? x * y : x + y) + shift, into + c);
      }
    }
    activate(combination.activation, out, {i * width, (i + 1) * width}, {0, out.channels});
  }
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {

HWY_EXPORT(combine_lines);

class HostCombine final : public CombineOps {
  Pass combine(const Combination& combination, const View& out) override {
    return [bound = combination, out] {
      Combination now = bound;
      now.a = bound.a.at_launch();
      const HostView a(now.a.view), b(now.b.view), into(out);
      share(line_count(out.shape), out.shape.count() / 2, [&](Interval lines) {
        HWY_DYNAMIC_DISPATCH(combine_lines)(now, a, b, lines, into);
      });
    };
  }

  Pass activate_back(Activation activation, const View& in, const View& gradient) override {
    return [=] { cpu::activate_back(activation, in, gradient); };
  }

  Pass operand_back(const View& out_gradient, const Operand& bound) override {
    return [out_gradient, bound] {
      const Operand operand = bound.at_launch();
      const HostView from(out_gradient), to(operand.view);
      const std::size_t cells = volume(from.space), to_cells = volume(to.space);
      share(out_gradient.shape.batch, out_gradient.shape.count(), [&](Interval samples) {
        clear_cells(to, {samples.first * to_cells, samples.end * to_cells});
        for (std::size_t cell = samples.first * cells; cell < samples.end * cells; ++cell) {
          Size3 at = unflatten(cell % cells, from.space);
          bool reads = true;
          for (int a = 0; a < 3; ++a) {
            reads = reads && (!operand.sparse || at[a] % operand.repeat[a] == 0);
            at[a] = at[a] * operand.step[a] / operand.repeat[a] + operand.start[a];
            reads = reads && at[a] < to.space[a];
          }
          if (!reads) continue;
          const float* source = from.cell(cell);
          float* target = to.cell(cell / cells * to_cells + flatten(at, to.space));
          if (operand.one_channel) {
            target[0] += operand.scale * std::accumulate(source, source + from.channels, 0.0F);
            continue;
          }
#pragma omp simd
          for (std::size_t c = 0; c < std::min(from.channels, to.channels); ++c)
            target[c] += operand.scale * source[c];
        }
      });
    };
  }
};

}  // namespace darkfield::cpu

std::unique_ptr<darkfield::CombineOps> darkfield::CombineOps::on_cpu(Backend& /*backend*/) {
  return std::make_unique<cpu::HostCombine>();
}
#endif
