// What the kernels of kernels/field/pb need to compile as C++: the part of OpenCL C that they use,
// and the twin of dialect.cl.
#pragma once

#include <atomic>
#include <climits>
#include <cmath>
#include <cstdint>

#include "field/fixed_point.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are OpenCL's.
namespace darkfield::pb {

using uint = std::uint32_t;
using uchar = std::uint8_t;

struct float3 {
  float x, y, z;
};
struct alignas(16) float4 {
  float x, y, z, w;
};
struct int3 {
  int x, y, z;
};

inline float3 xyz(float x, float y, float z) {
  return {x, y, z};
}
inline int3 ijk(int i, int j, int k) {
  return {i, j, k};
}
inline float4 xyzw(float3 a, float w) {
  return {a.x, a.y, a.z, w};
}

inline float3 operator+(float3 a, float3 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
inline float3 operator-(float3 a, float3 b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}
inline float3 operator*(float3 a, float factor) {
  return {a.x * factor, a.y * factor, a.z * factor};
}
inline int3 operator+(int3 a, int3 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
inline float dot(float3 a, float3 b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}
inline float3 cross(float3 a, float3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

using std::asinh, std::copysign, std::exp, std::expm1, std::fabs, std::sqrt;

template <class T>
T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
T max(T a, T b) {
  return a < b ? b : a;
}
inline float clamp(float value, float low, float high) {
  return min(max(low, value), high);
}
inline float rsqrt(float value) {
  return 1 / sqrt(value);
}
inline uint add_sat(uint a, uint b) {
  return a + b < a ? UINT_MAX : a + b;
}
inline uint atomic_inc(uint* count) {  // NOLINT(readability-non-const-parameter)
  return std::atomic_ref(*count).fetch_add(1, std::memory_order_relaxed);
}
inline int3 unflatten(uint flat, int3 size) {
  const uint row = flat / size.z;
  return {int(row / size.y), int(row % size.y), int(flat % size.z)};
}

}  // namespace darkfield::pb

// shared_kernels.hpp undefines the three keywords again.
#define kernel inline
#define global
#define constant inline constexpr
// NOLINTEND(readability-identifier-naming)

#define ITEMS uint item
#define TAKE_ITEM
#define NODES int3 at
#define TAKE_NODE(size)
#define FUNCTION inline
#define STRUCT(name) struct name
#define IN_LANES _Pragma("omp simd")
#define UNROLLED _Pragma("GCC unroll 9")
#define LANE_BRICK 4
