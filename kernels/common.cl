// Helpers for all kernels. The macro NVIDIA is defined where inline PTX is available.

// The indices of element `flat` of an array of `size`, z fastest.
int3 unflatten(uint flat, int3 size) {
  const uint row = flat / size.z;
  return (int3)(row / size.y, row % size.y, flat % size.z);
}
