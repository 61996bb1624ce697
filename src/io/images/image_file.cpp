#include "io/images/image_file.hpp"

#include <stb/stb_image.h>

#include <cstddef>
#include <limits>
#include <memory>

#include "base/limits.hpp"
#include "base/memory.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/images/image_header.hpp"

namespace darkfield {
namespace {

std::string read_contents(const Path& path) {
  constexpr std::size_t kReadPiece = std::size_t{1} << 16;
  InputFile file(path);
  std::string bytes;
  for (std::size_t got = kReadPiece; got == kReadPiece;) {
    const std::size_t before = bytes.size();
    if (before >= limits::kImageFileBytes) {
      fail("{}: an image file must be smaller than {}", file.name(),
           readable_bytes(limits::kImageFileBytes));
    }
    bytes.resize(before + kReadPiece);
    got = file.read(&bytes[before], kReadPiece);
    bytes.resize(before + got);
    if (before == 0)
      image_format(bytes, file.name());  // refuses a large file of another kind early
  }
  return bytes;
}

template <class Sample>
Image upright(const Sample* stored, const ImageHeader& header, std::size_t channels) {
  constexpr unsigned kScale = 65535 / std::numeric_limits<Sample>::max();
  const int turn = header.orientation;
  const bool transposed = turn >= 5;
  const bool from_right = turn == 2 || turn == 3 || turn == 7 || turn == 8;
  const bool from_bottom = turn == 3 || turn == 4 || turn == 6 || turn == 7;

  auto across = static_cast<std::ptrdiff_t>(channels);
  auto down = static_cast<std::ptrdiff_t>(channels * header.width);
  if (from_right) stored += down - across;
  if (from_bottom) stored += down * (header.height - 1);
  if (from_right) across = -across;
  if (from_bottom) down = -down;

  Image image{header.width, header.height, channels, {}};
  if (transposed) {
    std::swap(image.width, image.height);
    std::swap(across, down);
  }
  image.samples.resize(image.width * image.height * channels);
  std::uint16_t* out = image.samples.data();
  if (turn == 1) {
#pragma omp simd
    for (std::size_t i = 0; i < image.samples.size(); ++i) out[i] = stored[i] * kScale;
    return image;
  }
  for (std::ptrdiff_t y = 0; y < static_cast<std::ptrdiff_t>(image.height); ++y) {
    for (std::ptrdiff_t x = 0; x < static_cast<std::ptrdiff_t>(image.width); ++x) {
      const Sample* pixel = stored + y * down + x * across;
      for (std::size_t c = 0; c < channels; ++c) *out++ = pixel[c] * kScale;
    }
  }
  return image;
}

template <class Sample>
Image decode(Sample* (*decoder)(const stbi_uc*, int, int*, int*, int*, int), std::string_view bytes,
             const ImageHeader& header, const std::string& name) {
  const int channels = header.grey ? 1 : 3;
  const auto samples = static_cast<double>(header.width * header.height * channels);
  require_memory(samples * (sizeof(Sample) + sizeof(std::uint16_t)), name);

  int width = 0, height = 0, channels_in_file = 0;
  const std::unique_ptr<Sample, void (*)(void*)> stored(
      decoder(reinterpret_cast<const stbi_uc*>(bytes.data()), static_cast<int>(bytes.size()),
              &width, &height, &channels_in_file, channels),
      stbi_image_free);
  if (!stored) {
    const char* reason = stbi_failure_reason();  // each thread has its own
    fail("{}: cannot decode the {}: {}", name, header.format,
         quote(reason == nullptr ? "damaged" : reason));
  }
  if (static_cast<std::size_t>(width) != header.width ||
      static_cast<std::size_t>(height) != header.height) {
    fail("{}: the {} is damaged: it gives two sizes", name, header.format);
  }
  return upright(stored.get(), header, channels);
}

}  // namespace

bool has_image_extension(const Path& path) {
  return is_among(format_extension(path),
                  ".jpg .jpeg .jpe .jfif .png .bmp .dib .webp .gif .tif .tiff .heic .heif .avif "
                  ".jp2 .jxl .ppm .pgm .pbm .pnm .tga .exr .dcm");
}

bool is_image_file(const Path& path) {
  std::error_code ignored;
  if (path.has_extension() || !std::filesystem::is_regular_file(path, ignored))
    return has_image_extension(path);
  std::string start(4, '\0');
  InputFile(path).read(start.data(), start.size());
  return start.starts_with("\xFF\xD8") || start == "\x89PNG";
}

Image read_image(const Path& path) {
  const std::string name = path.string();
  const std::string bytes = read_contents(path);
  const ImageHeader header = inspect_image(bytes, name);
  return header.sixteen_bits ? decode(stbi_load_16_from_memory, bytes, header, name)
                             : decode(stbi_load_from_memory, bytes, header, name);
}

}  // namespace darkfield
