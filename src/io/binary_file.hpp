// Reading binary files: byte order, magic bytes, untrusted lengths and random access.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <fstream>
#include <optional>
#include <string>

#include "base/input_file.hpp"
#include "base/memory.hpp"

namespace darkfield {

// The value at `bytes`, which need not be aligned.
template <class T>
T load(const char* bytes, std::endian order) {
  std::array<char, sizeof(T)> copy;
  std::memcpy(copy.data(), bytes, sizeof(T));
  if (order != std::endian::native) std::reverse(copy.begin(), copy.end());
  return std::bit_cast<T>(copy);
}

// Names a file's type from its magic bytes, such as "an HTML page", or "" if unknown. For messages
// about files with the wrong extension, such as a failed download.
std::string_view describe_contents(std::string_view start);

// Fills a vector or string with the `count` values that a header claims. It grows as they arrive,
// so a false claim uses no memory. The end of the file is an Error that names `what`.
template <class Array>
void read_claimed_array(InputFile& file, std::size_t count, std::string_view what, Array& array) {
  constexpr std::size_t kEach = sizeof(array[0]), kPerPiece = std::size_t{1} << 20;
  if (count > kPerPiece) require_memory(static_cast<double>(count) * kEach, file.name());
  file.expect(count * kEach);
  array.clear();
  array.reserve(count);
  while (array.size() < count) {
    const std::size_t done = array.size(), more = std::min(kPerPiece, count - done);
    array.resize(done + more);
    if (const std::size_t got = file.read(&array[done], more * kEach); got < more * kEach) {
      fail("{}: the file ends in {}, after {} of {} bytes", file.name(), what, done * kEach + got,
           count * kEach);
    }
  }
}

// Random access to a file. A gzipped one is decompressed once to learn its size, and again from the
// start after each backward seek.
class BinaryFile {
 public:
  explicit BinaryFile(const Path& path);
  // A copy opens the file for itself, at its first `read`.
  BinaryFile(const BinaryFile& other)
      : name_(other.name_), size_(other.size_), is_gzipped_(other.is_gzipped_) {}
  BinaryFile& operator=(const BinaryFile&) = delete;

  bool is_gzipped() const { return is_gzipped_; }
  std::size_t size() const { return size_; }
  const std::string& name() const { return name_; }
  bool holds(std::size_t offset, std::size_t bytes) const {
    return offset <= size_ && bytes <= size_ - offset;
  }
  // `bytes` bytes from `offset`, valid until the next call. The end of the file is an Error.
  const char* read(std::size_t offset, std::size_t bytes);

 private:
  void open_plain();
  void unpack(std::size_t offset, std::size_t bytes);

  std::string name_;
  std::size_t size_ = 0;
  bool is_gzipped_ = false;
  std::ifstream plain_;
  std::optional<InputFile> packed_;
  std::size_t packed_offset_ = 0;
  std::string buffer_;
};

}  // namespace darkfield
