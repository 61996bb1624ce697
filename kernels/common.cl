// Helpers for all kernels. Where inline PTX is available, the macro NVIDIA is the major compute
// capability.

// The indices of element `flat` of an array of `size`, z fastest.
int3 unflatten(uint flat, int3 size) {
  const uint row = flat / size.z;
  return (int3)(row / size.y, row % size.y, flat % size.z);
}

// Division by a constant of the launch (src/device/opencl/divisor.hpp), for numbers below 2^31.
typedef struct {
  uint value, multiplier, shift;
} Divisor;

uint quotient(uint n, Divisor by) {
  return (mul_hi(n, by.multiplier) + n) >> by.shift;
}

// As unflatten, in an array whose last two sides are `y` and `z`.
int3 unflatten_by(uint flat, Divisor y, Divisor z) {
  const uint row = quotient(flat, z), plane = quotient(row, y);
  return (int3)(plane, row - plane * y.value, flat - row * z.value);
}
