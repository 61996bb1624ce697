// A 3D array times a matrix along each of its axes.
#pragma once

#include <array>
#include <functional>

#include "device/backend.hpp"
#include "field/coulomb/band.hpp"

namespace darkfield {

using Separable = std::array<Band, 3>;

class SeparableProduct {
 public:
  explicit SeparableProduct(Backend& backend)
      : backend_(backend), between_{Array<float>(backend), Array<float>(backend)} {}

  // The caller sizes `out`. With `between`, the order is z, y, x, and it may change the array that
  // the pass along y or x is about to read.
  using Between = std::function<void(int axis, Array<float>&)>;
  void apply(const BandSet& set, const Separable& matrices, const Array<float>& in,
             Array<float>& out, bool accumulate, const Between& between = {});

 private:
  Backend& backend_;
  std::array<Array<float>, 2> between_;
};

}  // namespace darkfield
