#include "base/input_file.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <limits>

#include "base/limits.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"

namespace darkfield {

bool has_gzip_extension(const Path& path) {
  return lower(path.extension().string()) == ".gz";
}

std::string format_extension(const Path& path) {
  return lower((has_gzip_extension(path) ? path.stem() : path).extension().string());
}

std::string format_stem(const Path& path) {
  return (has_gzip_extension(path) ? path.stem() : path).stem().string();
}

void InputFile::Close::operator()(gzFile_s* file) const {
  gzclose(file);
}

InputFile::InputFile(const Path& path) : name_(path.string()) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) fail("{}: is a folder, not a file", name_);
  if (const std::size_t size = std::filesystem::file_size(path, error); !error) size_ = size;
  file_.reset(gzopen(path.c_str(), "rbe"));
  if (!file_) fail("{}: cannot open: {}", name_, std::strerror(errno));
  gzbuffer(file_.get(), 1U << 16);
}

std::size_t InputFile::read(void* into, std::size_t bytes) {
  const std::size_t got = gzfread(into, 1, bytes, file_.get());
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) fail("{}: cannot read: {}", name_, std::strerror(errno));
  if (status == Z_BUF_ERROR && got < bytes) fail("{}: the gzip data is cut off", name_);
  if (status != Z_OK && status != Z_BUF_ERROR) fail("{}: the gzip data is damaged", name_);
  unpacked_ += got;
  if (size_ && gzdirect(file_.get()) == 0 &&
      unpacked_ > limits::kUnpackedBytes + limits::kUnpackedRatio * *size_ + expected_) {
    fail("{}: the file unpacks to more than {} times its size; if that is right, gunzip it first",
         name_, limits::kUnpackedRatio);
  }
  return got;
}

void InputFile::read_exactly(void* into, std::size_t bytes, std::string_view what) {
  const std::size_t got = read(into, bytes);
  if (got < bytes) fail("{}: the file ends in {}, after {} of {} bytes", name_, what, got, bytes);
}

std::size_t InputFile::size_bound() {
  if (!size_) return std::numeric_limits<std::size_t>::max();
  return gzdirect(file_.get()) != 0 ? *size_ : *size_ * kBestDeflateRatio;
}

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

LineReader::LineReader(const Path& path)
    : name_(path.string()), file_(std::make_unique<InputFile>(path)), buffer_(1U << 16) {
  refill();
  skip_byte_order_mark();
}

LineReader::LineReader(std::string_view text, std::string name)
    : name_(std::move(name)), buffer_(text.begin(), text.end()), end_(text.size()) {
  skip_byte_order_mark();
}

void LineReader::skip_byte_order_mark() {
  const std::string_view start(buffer_.data(), end_);
  if (start.starts_with(kByteOrderMark)) begin_ = kByteOrderMark.size();
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    fail("the file is UTF-16 text; save it as UTF-8 or ASCII");
  }
}

// Moves the unread bytes to the front and reads more after them.
bool LineReader::refill() {
  if (!file_) return false;
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= begin_;
  begin_ = 0;
  if (end_ == buffer_.size()) {
    if (end_ >= limits::kLineBytes) {
      Place{name_, number_ + 1}.fail("the line is longer than {}",
                                     readable_bytes(limits::kLineBytes));
    }
    buffer_.resize(2 * buffer_.size());
  }
  const std::size_t got = file_->read(buffer_.data() + end_, buffer_.size() - end_);
  end_ += got;
  return got > 0;
}

bool LineReader::next(std::string_view& line) {
  if (begin_ == end_) refill();
  if (after_carriage_return_ && begin_ < end_ && buffer_[begin_] == '\n') ++begin_;
  after_carriage_return_ = false;

  const auto is_stop = [](char c) { return c <= '\r' && (c == '\n' || c == '\r' || c == '\0'); };
  std::size_t length = 0;
  do {
    const char* start = buffer_.data() + begin_;
    length = std::find_if(start + length, start + (end_ - begin_), is_stop) - start;
  } while (begin_ + length == end_ && refill());

  const bool terminated = begin_ + length < end_;
  if (!terminated && length == 0) return false;
  terminated_ = terminated;
  ++number_;
  line = {buffer_.data() + begin_, length};
  begin_ += length;
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());  // after `cat`
  blank_lines_ = std::ranges::all_of(line, is_blank) ? blank_lines_ + 1 : 0;
  if (blank_lines_ > limits::kBlankLines)
    fail("more than {} in a row", counted(limits::kBlankLines, "blank line"));
  if (terminated) {
    const char stop = buffer_[begin_++];
    if (stop == '\0') fail("found a zero byte; this is not a text file");
    after_carriage_return_ = stop == '\r';
  }
  return true;
}

double LineReader::real(std::string_view word, std::string_view what) const {
  if (const auto value = parse_real(trim(word))) return *value;
  fail("{} is {}, which is not a finite number{}", what, quote(trim(word)),
       decimal_comma_advice(trim(word)));
}

std::int64_t LineReader::integer(std::string_view word, std::string_view what) const {
  if (const auto value = parse_integer(trim(word))) return *value;
  fail("{} is {}, which is not a whole number", what, quote(trim(word)));
}

std::string read_text(const Path& path) {
  LineReader reader(path);
  std::string text;
  for (std::string_view line; reader.next(line);) text.append(line).push_back('\n');
  return text;
}

std::uint32_t crc32_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace darkfield
