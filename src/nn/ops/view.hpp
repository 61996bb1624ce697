// Tensors on a backend, and windows over them.
#pragma once

#include "device/buffer.hpp"
#include "nn/ops/storage.hpp"
#include "nn/shape.hpp"

namespace darkfield {

// A strided channels-last tensor inside an array, so that a convolution reads contiguous runs and a
// slice of channels is a view too. Element (n, cell, c) is at offset + (n * cells + cell) * pitch +
// c, counted in values. The gaps between cells belong to other tensors.
struct View {
  const Array<float>* array = nullptr;
  std::size_t offset = 0;
  std::size_t pitch = 0;
  Shape shape;
  Storage storage = Storage::float32;
};

// Along each axis, output i looks at inputs i * stride - before + k * dilation, for k < size.
struct Window {
  Size3 size{1, 1, 1};
  Size3 stride{1, 1, 1};
  Size3 dilation{1, 1, 1};
  Size3 before{};

  // From the first tap to the last.
  std::size_t reach(int axis) const { return (size[axis] - 1) * dilation[axis]; }
};

// A whole tensor at the start of `array`.
inline View dense_view(const Array<float>& array, const Shape& shape,
                       Storage storage = Storage::float32) {
  return {&array, 0, shape.channels, shape, storage};
}

// The same in scratch space, which grows to hold it.
inline View scratch_view(Array<float>& array, const Shape& shape, Storage storage) {
  array.grow(floats_for(shape.count(), storage));
  return dense_view(array, shape, storage);
}

}  // namespace darkfield
