// [kernel]: a layer from a user's OpenCL file.
#include "base/text.hpp"
#include "device/user_kernel.hpp"
#include "nn/layer.hpp"
#include "nn/ops/custom.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

struct KernelRecipe {
  std::string source, function, backward, options;
  std::size_t in_size, out_size;
  Place place;
};

class BoundKernels final : public BoundCustom {
 public:
  BoundKernels(Backend& backend, KernelRecipe recipe) : recipe_(std::move(recipe)) {
    const auto compile = [&](const std::string& function) {
      return at_place(
          [&] { return compile_kernel(backend, recipe_.source, function, recipe_.options); });
    };
    forward_ = compile(recipe_.function);
    if (!recipe_.backward.empty()) backward_ = compile(recipe_.backward);
  }

  Pass forward(std::size_t batch, const Array<float>& in, const Array<float>& out) override {
    const std::array arguments{floats(in), floats(out, true)};
    return at_place([&] { return forward_->bind(arguments, {batch * recipe_.out_size}, {}); });
  }

  Pass backward(std::size_t batch, const Array<float>& in, const Array<float>& out,
                const Array<float>& out_gradient, const Array<float>& in_gradient) override {
    const std::array arguments{floats(in), floats(out), floats(out_gradient),
                               floats(in_gradient, true)};
    return at_place([&] { return backward_->bind(arguments, {batch * recipe_.in_size}, {}); });
  }

 private:
  static KernelArgument floats(const Array<float>& array, bool is_output = false) {
    return {.kind = KernelArgument::Kind::array,
            .type = KernelArgument::Type::float32,
            .buffer = &array.buffer(),
            .is_output = is_output};
  }

  template <class Work>
  std::invoke_result_t<Work> at_place(const Work& work) const {
    try {
      return work();
    } catch (const DeviceError&) {
      throw;
    } catch (const Error& error) {
      fail("{}: {}", recipe_.place.text(), error.what());
    }
  }

  KernelRecipe recipe_;
  std::unique_ptr<UserKernel> forward_, backward_;
};

// Only a name and a number reach the compiler's command line. A fraction becomes a float.
std::string constant_options(const Options& options) {
  std::string result;
  const std::string text = options.text("constants");
  for (const std::string_view item : split(text, ',')) {
    if (item.empty()) continue;
    const std::size_t equals = std::min(item.find('='), item.size());
    const std::string_view name = trim(item.substr(0, equals)),
                           value = trim(item.substr(std::min(equals + 1, item.size())));
    const bool is_name =
        !name.empty() && !is_digit(name[0]) &&
        std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
    const std::optional<double> number =
        parse_real(value.ends_with('f') ? value.substr(0, value.size() - 1) : value);
    if (!is_name || !number)
      options.place("constants").fail("{} is not of the form NAME=NUMBER", quote(item));
    const std::optional<std::int64_t> whole = parse_integer(value);
    result += whole ? fmt::format(" -D{}=({})", name, *whole)
                    : fmt::format(" -D{}=({:.9e}f)", name, *number);
  }
  return result;
}

std::string side_options(std::string_view side, const Shape& shape) {
  return fmt::format(" -D{0}_CHANNELS={1} -D{0}_DEPTH={2} -D{0}_HEIGHT={3} -D{0}_WIDTH={4}", side,
                     shape.channels, shape.space[0], shape.space[1], shape.space[2]);
}

Layer make_kernel(const LayerSetup& setup) {
  const Options& options = setup.options;
  for (const char* key : {"file", "function"}) {
    if (!options.given(key)) options.place().fail("[kernel] needs {}=", key);
  }
  const Shape& in = tensor_input(setup).shape;
  Shape out = in;
  if (options.given("out_channels")) out.channels = options.integer("out_channels");
  for (const auto& [axis, key] : {std::pair{0, "out_depth"}, {1, "out_height"}, {2, "out_width"}}) {
    if (options.given(key)) out.space[axis] = options.integer(key);
  }
  if (out.space[0] > 1) out.axes = 3;
  const KernelRecipe recipe{read_kernel_files(options.files("file")),
                            options.text("function"),
                            options.text("backward"),
                            side_options("IN", in) + side_options("OUT", out) +
                                constant_options(options) + include_options(options.files("file")),
                            in.sample_size(),
                            out.sample_size(),
                            options.place()};
  setup.model.needs_opencl = true;
  return custom_layer(
      setup,
      {[recipe](Backend& backend) { return std::make_unique<BoundKernels>(backend, recipe); },
       options.given("backward")},
      out);
}

}  // namespace

Operator kernel_layers() {
  constexpr double kSide = 1 << 24;
  return {{own_section(
      "kernel", "Runs an OpenCL kernel of your own, with a work-item for each value of the output.",
      {{"file", Type::files, "", "Its source, joined in order."},
       {"function", Type::text, "", "A kernel that takes the input and the output."},
       {"backward", Type::text, "",
        "For training: one that takes the input, the output, the output's gradient and the "
        "input's, with a work-item for each value of the input."},
       {"constants", Type::text, "", "Macros, as NAME=NUMBER separated by commas."},
       {"out_channels", Type::integer, "", "Of the output. Each side is the input's by default.", 1,
        kSide},
       {"out_depth", Type::integer, "", "Of the output.", 1, kSide},
       {"out_height", Type::integer, "", "Of the output.", 1, kSide},
       {"out_width", Type::integer, "", "Of the output.", 1, kSide}},
      make_kernel)}};
}

}  // namespace darkfield
