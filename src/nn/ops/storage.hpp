// The number formats of a network: how its tensors are stored, and its products formed.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace darkfield {

// In the order of kernels/nn/storage.cl. Only OpenCL devices have the 16-bit formats.
enum class Storage { float32, float16, bfloat16 };

// Sums are always in fp32. tf32 stores fp32, and rounds the factors of each product to 10 bits of
// mantissa where that is faster.
enum class Precision { fp32, tf32, fp16, bf16 };
inline constexpr std::array<std::string_view, 4> kPrecisionNames{"fp32", "tf32", "fp16", "bf16"};

constexpr std::string_view name_of(Precision precision) {
  return kPrecisionNames.at(static_cast<std::size_t>(precision));
}

constexpr Storage storage_of(Precision precision) {
  if (precision == Precision::fp16) return Storage::float16;
  return precision == Precision::bf16 ? Storage::bfloat16 : Storage::float32;
}

// A tensor lies in an array of floats whatever its storage.
constexpr std::size_t values_per_float(Storage storage) {
  return storage == Storage::float32 ? 1 : 2;
}
constexpr std::size_t floats_for(std::size_t values, Storage storage) {
  return (values + values_per_float(storage) - 1) / values_per_float(storage);
}

}  // namespace darkfield
