#include "io/binary_file.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kPiece = std::size_t{1} << 16;

}  // namespace

BinaryFile::BinaryFile(const Path& path) : name_(path.string()), buffer_(kPiece, '\0') {
  packed_.emplace(path);
  if (!std::filesystem::is_regular_file(path)) fail("{}: must be a file, not a pipe", name_);
  plain_.rdbuf()->pubsetbuf(nullptr, 0);
  plain_.open(path, std::ios::binary);
  if (plain_.get() == 0x1f && plain_.get() == 0x8b) {
    plain_.close();
    while (const std::size_t got = packed_->read(buffer_.data(), kPiece)) size_ += got;
    packed_offset_ = size_;
  } else {
    packed_.reset();
    size_ = std::filesystem::file_size(path);
  }
}

const char* BinaryFile::read(std::size_t offset, std::size_t bytes) {
  if (!holds(offset, bytes)) fail("{}: the file is cut off after {} bytes", name_, size_);
  if (buffer_.size() < bytes) {
    require_memory(static_cast<double>(bytes), name_);
    buffer_.resize(std::max(bytes, buffer_.size() + buffer_.size() / 8));
  }
  if (packed_) {
    unpack(offset, bytes);
  } else {
    plain_.clear();
    plain_.seekg(static_cast<std::streamoff>(offset));
    if (!plain_.read(buffer_.data(), static_cast<std::streamsize>(bytes))) {
      fail("{}: cannot read at byte {}; has the file changed since it was opened?", name_, offset);
    }
  }
  return buffer_.data();
}

void BinaryFile::unpack(std::size_t offset, std::size_t bytes) {
  if (offset < packed_offset_) {
    packed_.emplace(name_);
    packed_offset_ = 0;
  }
  const auto take = [&](std::size_t count) {
    packed_->read_exactly(buffer_.data(), count, "its data");
    packed_offset_ += count;
  };
  while (packed_offset_ < offset) take(std::min(kPiece, offset - packed_offset_));
  take(bytes);
}

}  // namespace darkfield
