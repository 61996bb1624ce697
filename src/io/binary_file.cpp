#include "io/binary_file.hpp"

#include "base/text.hpp"

namespace darkfield {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kPiece = std::size_t{1} << 16;

struct Signature {
  std::size_t offset;
  std::string_view bytes;
  std::string_view description;
};

constexpr std::array<Signature, 15> kSignatures{{
    {0, "version https://git-lfs", "a Git LFS pointer (run 'git lfs pull')"},
    {0, "\x1F\x8B\x08", "gzip data (unpack it first)"},
    {0, "PK\x03\x04", "a zip archive or a PyTorch file"},
    {0, "\x89HDF", "an HDF5 file"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "%PDF", "a PDF document"},
    {0, "\xFF\xD8\xFF", "a JPEG image"},
    {0, "\x89PNG", "a PNG image"},
    {0, "GIF8", "a GIF image"},
    {0, "II*\0"sv, "a TIFF image"},
    {0, "MM\0*"sv, "a TIFF image"},
    {8, "WEBP", "a WebP image"},
    {4, "ftyphei", "a HEIC image"},
    {4, "ftypavi", "an AVIF image"},
    {4, "ftyp", "a video or a HEIF image"},
}};

}  // namespace

std::string_view describe_contents(std::string_view start) {
  start = start.substr(0, 256);
  for (const auto& [offset, bytes, description] : kSignatures) {
    if (offset < start.size() && start.substr(offset).starts_with(bytes)) return description;
  }
  const std::string lowered = lower(start);
  for (const std::string_view tag : {"<!doctype html", "<html"}) {
    if (lowered.find(tag) != std::string::npos) return "an HTML page (did a download fail?)";
  }
  const auto is_text = [](char c) { return is_blank(c) || (c >= ' ' && c <= '~'); };
  return !start.empty() && std::all_of(start.begin(), start.end(), is_text) ? "text" : "";
}

BinaryFile::BinaryFile(const Path& path) : name_(path.string()), buffer_(kPiece, '\0') {
  packed_.emplace(path);
  if (!std::filesystem::is_regular_file(path)) fail("{}: must be a file, not a pipe", name_);
  open_plain();
  is_gzipped_ = plain_.get() == 0x1f && plain_.get() == 0x8b;
  if (is_gzipped_) {
    plain_.close();
    while (const std::size_t got = packed_->read(buffer_.data(), kPiece)) size_ += got;
    packed_offset_ = size_;
  } else {
    packed_.reset();
    size_ = std::filesystem::file_size(path);
  }
}

void BinaryFile::open_plain() {
  plain_.rdbuf()->pubsetbuf(nullptr, 0);
  plain_.open(name_, std::ios::binary);
}

const char* BinaryFile::read(std::size_t offset, std::size_t bytes) {
  if (!holds(offset, bytes)) fail("{}: the file is cut off after {} bytes", name_, size_);
  if (buffer_.size() < bytes) {
    require_memory(static_cast<double>(bytes), name_);
    buffer_.resize(std::max(bytes, buffer_.size() + buffer_.size() / 8));
  }
  if (is_gzipped_) {
    unpack(offset, bytes);
  } else {
    if (!plain_.is_open()) open_plain();
    plain_.clear();
    plain_.seekg(static_cast<std::streamoff>(offset));
    if (!plain_.read(buffer_.data(), static_cast<std::streamsize>(bytes))) {
      fail("{}: cannot read at byte {}; has the file changed since it was opened?", name_, offset);
    }
  }
  return buffer_.data();
}

void BinaryFile::unpack(std::size_t offset, std::size_t bytes) {
  if (!packed_ || offset < packed_offset_) {
    buffer_.resize(std::max(buffer_.size(), kPiece));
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
