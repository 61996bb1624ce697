#include "io/models/weights_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/readable.hpp"
#include "io/binary_file.hpp"

namespace darkfield {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr std::size_t kShortHeader = 16, kLongHeader = 20;

bool is_version(std::uint32_t word) {
  return word < 100'000;
}

bool is_rate(std::uint32_t word) {
  const auto value = std::bit_cast<float>(word);
  return value == 0 || (value > 1e-12F && value <= 1);
}

}  // namespace

WeightsFile::WeightsFile(const Path& path) : name_(path.string()) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (is_directory(status)) fail("{}: is a folder, not a file", name_);
  if (is_other(status)) fail("{}: must be a file, not a pipe", name_);
  file_.reset(std::fopen(path.c_str(), "rbe"));
  if (!file_) fail("{}: cannot open: {}", name_, std::strerror(errno));
  file_bytes_ = std::filesystem::file_size(path, error);
  if (error) fail("{}: cannot read: {}", name_, error.message());
  if (file_bytes_ == 0) fail("{}: the file is empty", name_);
  std::string start(std::min<std::size_t>(file_bytes_, 256), '\0');
  read_bytes(0, start);
  const std::string_view contents = describe_contents(start);
  if (!contents.empty()) fail("{}: is {}, not darknet weights", name_, contents);

  start.resize(kShortHeader);
  const auto word = [&](int i) { return load<std::uint32_t>(&start[4 * i], std::endian::little); };
  const std::uint32_t major = word(0), minor = word(1), revision = word(2);
  if (is_version(major) && is_version(minor) && is_version(revision)) {
    header_bytes_ = major * 10 + minor >= 2 ? kLongHeader : kShortHeader;
  } else if (is_rate(major) && is_rate(minor) && is_rate(revision)) {
    // The earliest files hold the learning rate, momentum and decay in place of a version.
    header_bytes_ = kShortHeader;
  } else {
    fail("{}: does not start with the header of darknet weights", name_);
  }
  transposed_ = major > 1000 || minor > 1000;
  if (file_bytes_ < header_bytes_) {
    fail("{}: the file ends in its header, after {}", name_, counted(file_bytes_, "byte"));
  }
}

void WeightsFile::read(std::size_t first_float, std::span<float> into) const {
  const std::size_t floats = (file_bytes_ - header_bytes_) / sizeof(float);
  if (first_float > floats || into.size() > floats - first_float) {
    fail("{}: the file holds {}, and {} are needed", name_, counted(floats, "weight"),
         readable_count(first_float + into.size()));
  }
  read_bytes(header_bytes_ + first_float * sizeof(float),
             {reinterpret_cast<char*>(into.data()), into.size_bytes()});
}

void WeightsFile::read_bytes(std::size_t offset, std::span<char> into) const {
  while (!into.empty()) {
    const ssize_t got =
        pread(fileno(file_.get()), into.data(), into.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail("{}: cannot read: {}", name_, std::strerror(errno));
    if (got == 0) fail("{}: the file has become shorter since it was opened", name_);
    offset += got;
    into = into.subspan(got);
  }
}

void write_weights_header(OutputFile& file, std::uint64_t seen) {
  file.write_array<std::int32_t>(std::array{0, 2, 0});
  file.write_array<std::uint64_t>({&seen, 1});
}

}  // namespace darkfield
