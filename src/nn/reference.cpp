#include "nn/reference.hpp"

#include <optional>
#include <utility>

namespace darkfield::selftest {
namespace {

std::size_t place_of(const View& view, std::size_t element) {
  return view.offset + element / view.shape.channels * view.pitch + element % view.shape.channels;
}

// The input cell under a tap of an output's window, if it is inside `space`.
std::optional<std::size_t> cell_under(const Window& window, const Size3& output, const Size3& tap,
                                      const Size3& space) {
  Size3 at;
  for (int a = 0; a < 3; ++a) {
    const std::size_t padded = output[a] * window.stride[a] + tap[a] * window.dilation[a];
    if (padded < window.before[a] || padded >= window.before[a] + space[a]) return std::nullopt;
    at[a] = padded - window.before[a];
  }
  return flatten(at, space);
}

}  // namespace

double reference_activation(Activation kind, double x) {
  switch (kind) {
    case Activation::linear:
      return x;
    case Activation::leaky:
      return x > 0 ? x : 0.1 * x;
    case Activation::relu:
      return std::max(x, 0.0);
    case Activation::relu6:
      return std::clamp(x, 0.0, 6.0);
    case Activation::logistic:
      return 1 / (1 + std::exp(-x));
    case Activation::tanh:
      return std::tanh(x);
    case Activation::mish:
      return x * std::tanh(std::log1p(std::exp(x)));
    case Activation::swish:
      return x / (1 + std::exp(-x));
    case Activation::ramp:
      return std::max(x, 0.0) + 0.1 * x;
  }
  return NAN;
}

Values reference_windows(const Shape& shape, const Values& in, const Window& window,
                         const Size3& out_space, double outside) {
  const std::size_t taps = volume(window.size), cells = volume(out_space);
  Values matrix;
  for (std::size_t i = 0; i < shape.batch * cells * taps; ++i) {
    const auto [sample, cell, tap] = unflatten(i, {shape.batch, cells, taps});
    const auto source =
        cell_under(window, unflatten(cell, out_space), unflatten(tap, window.size), shape.space);
    for (std::size_t c = 0; c < shape.channels; ++c)
      matrix.push_back(source ? in[(sample * shape.cells() + *source) * shape.channels + c]
                              : outside);
  }
  return matrix;
}

Values reference_convolution(const Convolution& c, const Values& in, const Filters& filters) {
  const std::size_t taps = volume(c.window.size), channels = c.in.channels / c.groups;
  Shape shape = c.in;
  shape.batch = in.size() / shape.sample_size();
  const Values windows = reference_windows(shape, in, c.window, c.out.space);
  Values sums;
  for (std::size_t row = 0; row < windows.size(); row += taps * c.in.channels) {
    for (std::size_t f = 0; f < c.out.channels; ++f) {
      const double* x = &windows[row + f / (c.out.channels / c.groups) * channels];
      double sum = filters.bias[f];
      for (std::size_t i = 0; i < channels; ++i) {
        for (std::size_t tap = 0; tap < taps; ++tap)
          sum += x[tap * c.in.channels + i] * filters.weights[(f * channels + i) * taps + tap];
      }
      sums.push_back(sum);
    }
  }
  return sums;
}

Convolution convolution_of(Shape in, std::size_t filters, const Window& window,
                           std::size_t groups) {
  in.axes = in.space[0] > 1 ? 3 : 2;
  Convolution c{in, in, window, groups, Activation::leaky};
  c.out.channels = filters;
  for (int a = 0; a < 3; ++a) {
    const std::size_t reach = (window.size[a] - 1) * window.dilation[a];
    c.out.space[a] = (in.space[a] + 2 * window.before[a] - reach - 1) / window.stride[a] + 1;
  }
  return c;
}

View tensor(Trial& trial, const Shape& shape, const Values& values, std::size_t margin) {
  View view{nullptr, margin, shape.channels + margin, shape};
  Values all(shape.batch * shape.cells() * view.pitch + margin, NAN);
  for (std::size_t i = 0; i < values.size(); ++i) all.at(place_of(view, i)) = values[i];
  view.array = &trial.array(all);
  return view;
}

void compare(Trial& trial, const View& view, const Values& expected) {
  std::vector<float> all(view.array->size());
  view.array->download(all);
  Values values(view.shape.count());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = std::exchange(all[place_of(view, i)], NAN);
  if (!std::ranges::all_of(all, [](float x) { return std::isnan(x); }))
    fail("it wrote outside its tensor");
  trial.compare(values, expected);
}

}  // namespace darkfield::selftest
