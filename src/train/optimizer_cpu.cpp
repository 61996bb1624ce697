// The optimisers on the CPU.
#include <cmath>
#include <numeric>

#include "device/cpu/host_buffer.hpp"
#include "device/cpu/sharing.hpp"
#include "train/optimizer_ops.hpp"

namespace darkfield::cpu {
namespace {

// Flushes tiny values to zero, since endless decay would reach denormals, which are slow.
float flushed(float value) {
  return std::abs(value) < 1e-30F ? 0 : value;
}

class HostOptimizer final : public OptimizerOps {
  void clear(const Array<float>& values) override {
    float* data = host(values);
    share(values.size(), values.size() / 8,
          [&](Interval part) { std::fill(data + part.first, data + part.end, 0.0F); });
  }

  void scale(const Array<float>& values, float factor) override {
    for (float& value : std::span(host(values), values.size())) value *= factor;
  }

  double sum_of_squares(const Array<float>& values) override {
    const float* data = host(values);
    std::array<double, 64> sums{};
    share(sums.size(), values.size() / 2, [&](Interval pieces) {
      for (std::size_t piece = pieces.first; piece < pieces.end; ++piece) {
        const Interval part = piece_of(values.size(), piece, sums.size());
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (std::size_t i = part.first; i < part.end; ++i) sum += double{data[i]} * data[i];
        sums[piece] = sum;
      }
    });
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  void update(const Update& update, std::size_t first_value, std::size_t count,
              const Parameters& parameters, const Array<float>& first,
              const Array<float>& second) override {
    float *values = host(parameters.values), *firsts = host(first), *seconds = host(second);
    const float* gradients = host(parameters.gradients);
    share(count, count, [=, u = update](Interval part) {
      const std::size_t begin = first_value + part.first, end = first_value + part.end;
      if (u.adam == 0) {
#pragma omp simd
        for (std::size_t i = begin; i < end; ++i) {
          firsts[i] = flushed(u.momentum * firsts[i] + u.gradient_scale * gradients[i] +
                              u.decay * values[i]);
          values[i] = flushed(values[i] - u.rate * firsts[i]);
        }
        return;
      }
#pragma omp simd
      for (std::size_t i = begin; i < end; ++i) {
        const float g = u.gradient_scale * gradients[i] + u.decay * values[i];
        firsts[i] = flushed(u.momentum * firsts[i] + (1 - u.momentum) * g);
        seconds[i] = flushed(u.second_momentum * seconds[i] + (1 - u.second_momentum) * g * g);
        values[i] =
            flushed(u.keep * values[i] -
                    u.rate * firsts[i] / (std::sqrt(seconds[i] * u.second_scale) + u.epsilon));
      }
    });
  }
};

}  // namespace
}  // namespace darkfield::cpu

std::unique_ptr<darkfield::OptimizerOps> darkfield::OptimizerOps::on_cpu(Backend& /*backend*/) {
  return std::make_unique<cpu::HostOptimizer>();
}
