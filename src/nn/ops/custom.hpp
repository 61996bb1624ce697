// A layer that the user implements. It sees whole samples, channels first.
#pragma once

#include "nn/layer.hpp"

namespace darkfield {

// A user's layer on a backend. Each array starts with whole samples, channels first.
class BoundCustom {
 public:
  virtual ~BoundCustom() = default;
  virtual Pass forward(std::size_t batch, const Array<float>& in, const Array<float>& out) = 0;
  virtual Pass backward(std::size_t batch, const Array<float>& in, const Array<float>& out,
                        const Array<float>& out_gradient, const Array<float>& in_gradient) = 0;
};

// Its only producer and its only consumer are the transposing Gathers that custom_layer adds.
struct Custom final : Op {
  using Make = std::function<std::unique_ptr<BoundCustom>(Backend&)>;
  Custom(Make bind, bool can_learn) : make(std::move(bind)), has_backward(can_learn) {}

  Pass forward(const Binding& binding) const override;
  Pass backward(const Binding& binding, std::size_t index, const View& to) const override;

  Make make;
  bool has_backward;
};

Layer custom_layer(const LayerSetup& setup, Custom custom, const Shape& out);

}  // namespace darkfield
