#include "nn/reference.hpp"

#include <cstring>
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

// A binary floating-point format of 16 bits, by its definition.
class ShortFormat {
 public:
  explicit ShortFormat(Storage storage)
      : digits_(storage == Storage::float16 ? 10 : 7),
        least_(2 - (1 << (14 - digits_))),
        infinity_(0x8000 - (1 << digits_)) {}

  std::uint16_t encode(double value) const {
    if (std::isnan(value)) return 0x7FFF;
    const double size = std::min(std::abs(value), 1e300);
    const int exponent = std::max(std::ilogb(size), least_);
    const double bits = std::ldexp(exponent - least_, digits_) +
                        std::nearbyint(std::ldexp(size, digits_ - exponent));
    return static_cast<std::uint16_t>((std::signbit(value) ? 0x8000 : 0) +
                                      std::min<double>(bits, infinity_));
  }

  double decode(std::uint16_t bits) const {
    const int size = bits & 0x7FFF, above = std::max((size >> digits_) - 1, 0);
    if (size > infinity_) return NAN;
    const double value = size == infinity_
                             ? HUGE_VAL
                             : std::ldexp(size - (above << digits_), least_ + above - digits_);
    return bits == size ? value : -value;
  }

 private:
  int digits_, least_,
      infinity_;  // of the fraction; the least normal exponent; the bits of infinity
};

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

std::vector<float> encoded(const Values& values, Storage storage) {
  if (storage == Storage::float32) return narrowed(values);
  std::vector<std::uint16_t> halves(round_up(values.size(), 2));
  for (std::size_t i = 0; i < values.size(); ++i)
    halves[i] = ShortFormat(storage).encode(values[i]);
  std::vector<float> floats(halves.size() / 2);
  std::memcpy(floats.data(), halves.data(), std::span(floats).size_bytes());
  return floats;
}

Values decoded(std::span<const float> floats, Storage storage) {
  if (storage == Storage::float32) return widened(floats);
  std::vector<std::uint16_t> halves(2 * floats.size());
  std::memcpy(halves.data(), floats.data(), floats.size_bytes());
  Values values;
  for (const std::uint16_t bits : halves) values.push_back(ShortFormat(storage).decode(bits));
  return values;
}

Check check_in(Precision precision, const TensorCheck& check) {
  // About ten roundings of a value as large as the RMS; some values are several times that.
  constexpr std::array kRounding{0.0, 4e-3, 6e-3, 5e-2};
  return {precision == Precision::fp32 ? check.name
                                       : fmt::format("{}-{}", check.name, name_of(precision)),
          std::max(check.allowed, kRounding.at(static_cast<std::size_t>(precision))),
          {[precision, run = check.run](Trial& trial) {
            if (storage_of(precision) != Storage::float32 && trial.backend().opencl() == nullptr)
              trial.finding.skipped = "the CPU runs fp32";
            else
              run({trial, precision});
          }}};
}

std::vector<Check> in_every_storage(const std::vector<TensorCheck>& checks) {
  std::vector<Check> all;
  for (const TensorCheck& check : checks) {
    for (const Precision precision : {Precision::fp32, Precision::fp16, Precision::bf16})
      all.push_back(check_in(precision, check));
  }
  return all;
}

View tensor(const TensorTrial& trial, const Shape& shape, const Values& values,
            std::size_t margin) {
  View view{nullptr, margin, shape.channels + margin, shape, trial.storage()};
  Values all(round_up(shape.batch * shape.cells() * view.pitch + margin, 2), NAN);
  for (std::size_t i = 0; i < values.size(); ++i) all.at(place_of(view, i)) = values[i];
  view.array = &trial.whole.bits(encoded(all, view.storage));
  return view;
}

void compare(const TensorTrial& trial, const View& view, const Values& expected) {
  std::vector<float> floats(view.array->size());
  view.array->download(floats);
  Values all = decoded(floats, view.storage), values(view.shape.count());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = std::exchange(all[place_of(view, i)], NAN);
  if (!std::ranges::all_of(all, [](double x) { return std::isnan(x); }))
    fail("it wrote outside its tensor");
  trial.whole.compare(values, expected);
}

}  // namespace darkfield::selftest
