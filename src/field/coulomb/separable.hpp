// A 3D array times a matrix along each of its axes.
#pragma once

#include <array>

#include "device/backend.hpp"
#include "field/coulomb/band.hpp"

namespace darkfield {

using Separable = std::array<Band, 3>;

class SeparableProduct {
 public:
  explicit SeparableProduct(Backend& backend)
      : backend_(backend), between_{Array<float>(backend), Array<float>(backend)} {}

  // The caller sizes `out`.
  void apply(const BandSet& set, const Separable& matrices, const Array<float>& in,
             Array<float>& out, bool accumulate);

 private:
  Backend& backend_;
  std::array<Array<float>, 2> between_;
};

}  // namespace darkfield
