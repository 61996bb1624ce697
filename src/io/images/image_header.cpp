#include "io/images/image_header.hpp"

#include <cstdint>
#include <cstdlib>

#include "base/input_file.hpp"
#include "base/limits.hpp"
#include "base/readable.hpp"
#include "io/binary_file.hpp"

namespace darkfield {
namespace {

using namespace std::string_view_literals;

class Inspector {
 public:
  Inspector(std::string_view bytes, std::string_view name) : bytes_(bytes), name_(name) {}

  ImageHeader inspect() {
    header_.format = image_format(bytes_, name_);
    if (header_.format == "JPEG") walk_jpeg();
    if (header_.format == "PNG") walk_png();
    if (header_.format == "BMP") walk_bmp();
    return header_;
  }

 private:
  [[noreturn]] void cut_off() const {
    fail("{}: the {} is cut off after {}", name_, header_.format, counted(bytes_.size(), "byte"));
  }

  [[noreturn]] void damaged(std::string_view cause) const {
    fail("{}: the {} is damaged: {}", name_, header_.format, cause);
  }

  std::string_view part(std::size_t at, std::size_t count) const {
    if (at > bytes_.size() || count > bytes_.size() - at) cut_off();
    return bytes_.substr(at, count);
  }

  template <class T>
  T number(std::size_t at, std::endian order = std::endian::big) const {
    return load<T>(part(at, sizeof(T)).data(), order);
  }

  void set_size(std::size_t width, std::size_t height) {
    if (width == 0 || height == 0) damaged(fmt::format("its size is {} x {}", width, height));
    if (width > limits::kImagePixels / height) {
      fail("{}: the image has {} x {} pixels; the limit is {} in all", name_, width, height,
           readable_count(limits::kImagePixels));
    }
    header_.width = width;
    header_.height = height;
  }

  // `densest` is the most pixels that the format can pack into a byte.
  void require_data(std::size_t data_bytes, std::size_t densest) const {
    if (header_.width == 0 || data_bytes == 0) damaged("it holds no picture");
    if (header_.width * header_.height > data_bytes * densest) {
      damaged(fmt::format("it claims {} x {} pixels, more than its data can hold", header_.width,
                          header_.height));
    }
  }

  // The position of the next marker's code, past any entropy-coded data, restarts and padding.
  std::size_t next_jpeg_marker(std::size_t at) const {
    while (true) {
      at = bytes_.find('\xFF', at);
      if (at == std::string_view::npos) cut_off();
      const auto code = number<std::uint8_t>(++at);
      if (code != 0 && code != 0xFF && (code < 0xD0 || code > 0xD7)) return at;
    }
  }

  void read_jpeg_frame(std::uint8_t code, std::size_t at) {
    constexpr std::uint8_t kProgressive = 0xC2;
    if (code > kProgressive || number<std::uint8_t>(at) != 8) {
      fail("{}: the JPEG is lossless, arithmetic-coded or not of 8 bits; save it as a plain JPEG",
           name_);
    }
    if (header_.width != 0) damaged("it has two frames");
    set_size(number<std::uint16_t>(at + 3), number<std::uint16_t>(at + 1));
    header_.grey = number<std::uint8_t>(at + 5) == 1;
  }

  void walk_jpeg() {
    constexpr std::uint8_t kEnd = 0xD9, kScan = 0xDA, kExif = 0xE1, kHuffman = 0xC4;
    std::size_t scans = 0, scan_bytes = 0;
    for (std::size_t at = next_jpeg_marker(2); number<std::uint8_t>(at) != kEnd;) {
      const auto code = number<std::uint8_t>(at);
      const std::size_t length = number<std::uint16_t>(at + 1);
      if (length < 2) damaged("a segment has no length");
      const std::string_view body = part(at + 3, length - 2);
      if (code >> 4 == 0xC && code != kHuffman) read_jpeg_frame(code, at + 3);
      if (code == kExif && body.starts_with("Exif\0\0"sv) && header_.orientation == 1) {
        header_.orientation = exif_orientation(body.substr(6));
      }
      if (code == kScan && ++scans > limits::kJpegScans)
        fail("{}: the JPEG has more than {}", name_, counted(limits::kJpegScans, "scan"));
      const std::size_t end = at + 1 + length;
      at = next_jpeg_marker(end);
      if (code == kScan) scan_bytes += at - 1 - end;
    }
    require_data(scan_bytes, 8 * 64);  // a block of 64 pixels takes a bit at least
  }

  void walk_png() {
    constexpr std::size_t kSignature = 8;
    if (part(kSignature + 4, 4) != "IHDR") damaged("it does not start with its header");
    set_size(number<std::uint32_t>(16), number<std::uint32_t>(20));
    header_.sixteen_bits = number<std::uint8_t>(24) == 16;
    header_.grey = (number<std::uint8_t>(25) & 2) == 0;

    std::size_t data_bytes = 0;
    for (std::size_t at = kSignature; part(at + 4, 4) != "IEND";) {
      const std::size_t length = number<std::uint32_t>(at);
      const std::string_view chunk = part(at + 4, 4 + length), type = chunk.substr(0, 4);
      const auto checksum = number<std::uint32_t>(at + 8 + length);
      const bool critical = type[0] < 'a';
      if (critical && crc32_of(chunk) != checksum) {
        damaged(fmt::format("the chunk at byte {} fails its checksum", at));
      }
      if (type == "IDAT") data_bytes += length;
      if (type == "eXIf") header_.orientation = exif_orientation(chunk.substr(4));
      at += 12 + length;
    }
    require_data(data_bytes, 8 * kBestDeflateRatio);
    // The decoder would inflate all of the data, though a raw pixel takes 8 bytes at most.
    constexpr std::size_t kSlack = 1 << 14;
    if (data_bytes > 9 * (header_.width + 4) * header_.height + kSlack)
      damaged(fmt::format("it has more data than {} x {} pixels can take", header_.width,
                          header_.height));
  }

  void walk_bmp() {
    constexpr std::endian kOrder = std::endian::little;
    const bool old_form = number<std::uint32_t>(14, kOrder) == 12;
    if (old_form) {
      set_size(number<std::uint16_t>(18, kOrder), number<std::uint16_t>(20, kOrder));
    } else {
      const std::int64_t height = number<std::int32_t>(22, kOrder);  // negative from the top down
      set_size(number<std::uint32_t>(18, kOrder), std::abs(height));
      const auto compression = number<std::uint32_t>(30, kOrder);
      constexpr std::uint32_t kBitFields = 3;
      if (compression != 0 && compression != kBitFields) {
        fail("{}: the BMP is compressed; save it uncompressed or as a PNG", name_);
      }
    }
    const std::size_t row_bits = header_.width * number<std::uint16_t>(old_form ? 24 : 28, kOrder);
    const std::size_t padded_row = (row_bits + 31) / 32 * 4;
    part(number<std::uint32_t>(10, kOrder), padded_row * (header_.height - 1) + (row_bits + 7) / 8);
  }

  std::string_view bytes_;
  std::string_view name_;
  ImageHeader header_;
};

}  // namespace

std::string_view image_format(std::string_view start, std::string_view name) {
  if (start.empty()) fail("{}: the file is empty", name);
  if (start.starts_with("\xFF\xD8")) return "JPEG";
  if (start.starts_with("\x89PNG\r\n\x1A\n")) return "PNG";
  const std::string_view contents = describe_contents(start);
  if (!contents.empty()) fail("{}: is {}, not a JPEG, PNG or BMP image", name, contents);
  if (start.starts_with("BM")) return "BMP";
  fail("{}: is not a JPEG, PNG or BMP image", name);
}

ImageHeader inspect_image(std::string_view bytes, std::string_view name) {
  return Inspector(bytes, name).inspect();
}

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
