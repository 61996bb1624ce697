// Sizes past which input is refused at once. docs/limits.md lists them for users.
#pragma once

#include <cstddef>

namespace darkfield::limits {

inline constexpr std::size_t kLineBytes = std::size_t{1} << 20;
inline constexpr std::size_t kBlankLines = 1'000'000;  // in a row
// A gzipped file may unpack to kUnpackedBytes, plus kUnpackedRatio times its size, plus the data
// that its header declares.
inline constexpr std::size_t kUnpackedBytes = std::size_t{16} << 20;
inline constexpr std::size_t kUnpackedRatio = 100;

inline constexpr std::size_t kAtoms = 200'000'000;
inline constexpr std::size_t kGridSide = 100'000'000;
inline constexpr std::size_t kGridPoints = std::size_t{1} << 40;
inline constexpr std::size_t kTensorValues = std::size_t{1} << 30;  // or weights in one layer
inline constexpr std::size_t kLayers = 10'000;
inline constexpr std::size_t kSectionKeys = 1'000;
inline constexpr std::size_t kClassNames = 1'000'000;
inline constexpr double kCoordinate = 1e7;  // Å from zero, on each axis
inline constexpr double kCharge = 1e6;      // e, on one atom

inline constexpr std::size_t kImagePixels = 250'000'000;
inline constexpr std::size_t kImageFileBytes = std::size_t{1} << 30;
inline constexpr std::size_t kJpegScans = 1'000;
inline constexpr std::size_t kBoxesToSuppress = 30'000;  // in one image; the rest are dropped

}  // namespace darkfield::limits
