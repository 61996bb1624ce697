// A file of big-endian numbers, read from start to end.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>

#include "base/input_file.hpp"
#include "io/binary_file.hpp"

namespace darkfield {

// A real of `width` bytes, 4 or 8.
inline double load_xdr_real(const char* bytes, std::size_t width) {
  return width == 4 ? std::bit_cast<float>(
                          __builtin_bswap32(load<std::uint32_t>(bytes, std::endian::native)))
                    : std::bit_cast<double>(
                          __builtin_bswap64(load<std::uint64_t>(bytes, std::endian::native)));
}

// The end of the file is an Error.
class XdrStream {
 public:
  explicit XdrStream(const Path& path) : file_(path) {}

  const std::string& name() const { return file_.name(); }
  std::size_t size_bound() { return file_.size_bound(); }

  // At most kMostBytes, valid until the next call.
  const char* take(std::size_t bytes) {
    if (buffer_.size() - at_ < bytes) {
      buffer_.erase(0, at_);
      at_ = 0;
      const std::size_t kept = buffer_.size();
      buffer_.resize(kMostBytes);
      buffer_.resize(kept + file_.read(&buffer_[kept], kMostBytes - kept));
      if (buffer_.size() < bytes) fail("{}: the file is cut off or damaged", name());
    }
    at_ += bytes;
    return &buffer_[at_ - bytes];
  }

  void skip(std::size_t bytes) {
    for (; bytes > 0; bytes -= std::min(bytes, kMostBytes)) take(std::min(bytes, kMostBytes));
  }

  template <class T>
  T number() {
    return load<T>(take(sizeof(T)), std::endian::big);
  }

  static constexpr std::size_t kMostBytes = std::size_t{1} << 16;

 private:
  InputFile file_;
  std::string buffer_;
  std::size_t at_ = 0;
};

}  // namespace darkfield
