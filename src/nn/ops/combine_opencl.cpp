// Launches kernels/nn/combine.cl.
#include "nn/ops/combine.hpp"
#include "nn/ops/view_opencl.hpp"

namespace darkfield::opencl {
namespace {

struct OperandArgument {
  explicit OperandArgument(const Operand& o)
      : view(o.view),
        scale(o.scale),
        step(triple(o.step)),
        repeat(triple(o.repeat)),
        start(triple(o.start)),
        one_channel(o.one_channel),
        sparse(o.sparse) {}
  ViewArgument view;
  float scale;
  Triple step, repeat, start;
  cl_int one_channel, sparse;
};

// Argument `index` of the kernel is `operand`.
Pass following(const Operand& operand, cl_uint index, const Launch& launch) {
  if (!operand.moving_start) return launch;
  return [=] {
    launch.set(index, OperandArgument(operand.at_launch()));
    launch();
  };
}

class DeviceCombine final : public CombineOps {
 public:
  explicit DeviceCombine(Kernels& kernels) : kernels_(kernels) {}

  Pass combine(const Combination& c, const View& out) override {
    const auto wide = [](const Operand& o) {
      return o.one_channel ? View{o.view.array, 0, 0, {1, 0}, o.view.storage} : o.view;
    };
    const Launch launch = bind_on_shares(
        kernels_, "combine", "nn/combine", Access({wide(c.a), wide(c.b), out}), out.shape,
        OperandArgument(c.a), OperandArgument(c.b), cl_int{c.multiply}, c.shift,
        formula(c.activation), ViewArgument(out), *c.a.view.array, c.b.view.array, *out.array);
    return following(c.a, 1, launch);
  }

  Pass activate_back(Activation activation, const View& in, const View& gradient) override {
    return bind_on_shares(kernels_, "activate_back", "nn/combine", Access({in, gradient}),
                          gradient.shape, formula(activation), ViewArgument(in),
                          ViewArgument(gradient), *in.array, *gradient.array);
  }

  Pass operand_back(const View& out_gradient, const Operand& operand) override {
    const Launch launch =
        bind_on_shares(kernels_, "operand_back", "nn/combine",
                       Access({out_gradient, operand.view}, operand.one_channel ? 1 : 0),
                       operand.view.shape, ViewArgument(out_gradient), OperandArgument(operand),
                       *out_gradient.array, *operand.view.array);
    return following(operand, 2, launch);
  }

 private:
  Kernels& kernels_;
};

}  // namespace

}  // namespace darkfield::opencl

std::unique_ptr<darkfield::CombineOps> darkfield::CombineOps::on_opencl(opencl::Device& device) {
  return std::make_unique<opencl::DeviceCombine>(device.kernels);
}
