#include "nn/convolution/convolution_cpu.hpp"

namespace darkfield::cpu {
namespace {

class HostConvolutions final : public ConvolutionOps {
 public:
  explicit HostConvolutions(Allocator& allocator) : allocator_(allocator) {}

  std::unique_ptr<BoundConvolution> bind(const Convolution& convolution, const Filters& filters,
                                         ConvolutionMethod method,
                                         std::size_t spare_bytes) override {
    if (convolution.is_depthwise()) return bind_depthwise(allocator_, convolution, filters);
    if (method != ConvolutionMethod::direct) {
      if (auto bound = bind_winograd(allocator_, convolution, filters, spare_bytes,
                                     method == ConvolutionMethod::automatic)) {
        return bound;
      }
    }
    return bind_direct(allocator_, convolution, filters);
  }

  Pass unfold(const View& in, const Window& window, const Size3& out_space, std::size_t first,
              std::size_t rows, const Array<float>& matrix) override {
    return [=, &matrix] {
      const HostView from(in);
      const std::size_t depth = from.channels * volume(window.size);
      float* into = host(matrix);
      share(rows, rows * depth / 4, [&](Interval part) {
        unfold_block(from, window, out_space, {first + part.first, first + part.end}, {0, depth},
                     into + part.first * depth, depth);
      });
    };
  }
  Pass unfold_back(const Array<float>& matrix, const Window& window, const Size3& out_space,
                   std::size_t groups, const View& in_gradient) override {
    return [=, &matrix] { cpu::unfold_back(host(matrix), window, out_space, groups, in_gradient); };
  }
  Pass repack(const Repacking& repacking, const Array<float>& from,
              const Array<float>& to) override {
    return [repacking, &from, &to] { cpu::repack(repacking, host(from), host(to)); };
  }
  Pass weight_gradient(const Convolution& convolution, const View& in, const View& out_gradient,
                       const Array<float>& gradients, std::size_t first) override {
    return [=, this, &gradients] {
      add_weight_gradient(convolution, in, out_gradient, host(gradients) + first, partials_);
    };
  }
  Pass normalize(const Normalization& normalization, bool learning, const NormalizedTensors& t,
                 const Array<float>& values) override {
    return [=, this, &values] {
      cpu::normalize(normalization, learning, t.sums, host(values), host(*t.kept), t.out,
                     partials_);
    };
  }
  Pass normalize_back(const Normalization& normalization, const NormalizedTensors& t,
                      const View& gradient, const Array<float>& gradients) override {
    return [=, this, &gradients] {
      cpu::normalize_back(normalization, t.sums, host(*t.kept), gradient, host(gradients),
                          partials_);
    };
  }

 private:
  Allocator& allocator_;
  std::vector<float> partials_;
};

}  // namespace

void repack(const Repacking& r, const float* from, float* to) {
  share(r.groups * r.taps * r.channels, r.groups * r.taps * r.channels * r.filters,
        [&](Interval part) {
          Line at(part.first, {r.taps, r.channels, 1});
          for (std::size_t i = part.first; i < part.end; ++i, at.advance({r.taps, r.channels, 1})) {
            const auto start = [&](const WeightLayout& layout) {
              return layout.first + std::ptrdiff_t(at.sample) * layout.group +
                     std::ptrdiff_t(at.x) * layout.tap + std::ptrdiff_t(at.y) * layout.channel;
            };
            const float* source = from + start(r.from);
            float* target = to + start(r.to);
            for (std::ptrdiff_t f = 0; f < std::ptrdiff_t(r.filters); ++f)
              target[f * r.to.filter] = source[f * r.from.filter];
          }
        });
}

}  // namespace darkfield::cpu

std::unique_ptr<darkfield::ConvolutionOps> darkfield::ConvolutionOps::on_cpu(Backend& backend) {
  return std::make_unique<cpu::HostConvolutions>(backend);
}
