// Random crops and flips of an image on its way into a batch.
#pragma once

#include <functional>
#include <optional>

#include "config/options.hpp"
#include "nn/shape.hpp"

namespace darkfield {

class Augmentation {
 public:
  // Fills its last argument, channels last, with the sample at a width and a height.
  using Source = std::function<void(std::size_t, std::size_t, std::span<float>)>;

  Augmentation(const Options& net, const Shape& shape);

  bool resizes() const { return least_width_ != shape_.space[2] || most_width_ != shape_.space[2]; }
  // Without a key it leaves the sample as it is.
  void apply(const Source& source, std::optional<std::uint64_t> key, std::span<float> out) const;

 private:
  Shape shape_;
  bool flip_;
  std::size_t padding_, least_width_, most_width_;
};

}  // namespace darkfield
