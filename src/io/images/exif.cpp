#include "io/images/exif.hpp"

#include <cstdint>

#include "io/binary_file.hpp"

namespace darkfield {

int exif_orientation(std::string_view tiff) {
  constexpr std::uint16_t kOrientationTag = 0x0112, kLongType = 4;
  constexpr std::size_t kEntryBytes = 12;
  if (tiff.size() < 8 || !(tiff.starts_with("II") || tiff.starts_with("MM"))) return 1;
  const std::endian order = tiff[0] == 'I' ? std::endian::little : std::endian::big;
  const auto short_at = [&](std::size_t at) { return load<std::uint16_t>(&tiff[at], order); };
  const auto long_at = [&](std::size_t at) { return load<std::uint32_t>(&tiff[at], order); };

  const std::size_t directory = long_at(4);
  if (directory + 2 > tiff.size()) return 1;
  const std::size_t end = std::min(tiff.size(), directory + 2 + kEntryBytes * short_at(directory));
  for (std::size_t at = directory + 2; at + kEntryBytes <= end; at += kEntryBytes) {
    if (short_at(at) != kOrientationTag) continue;
    const std::uint32_t value = short_at(at + 2) == kLongType ? long_at(at + 8) : short_at(at + 8);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

}  // namespace darkfield
