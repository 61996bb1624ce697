// Reading files that may be gzipped, as bytes or as lines, in constant memory.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

struct gzFile_s;

namespace darkfield {

using Path = std::filesystem::path;

// The extension in lower case, looking past ".gz": "A.PQR.gz" gives ".pqr".
std::string format_extension(const Path& path);
// The file name before that extension: "dir/A.PQR.gz" gives "A".
std::string format_stem(const Path& path);
bool has_gzip_extension(const Path& path);
// A path that cannot be examined counts as absent.
inline bool path_exists(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}
inline bool is_folder(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}
std::uint32_t crc32_of(std::string_view bytes);

inline constexpr std::size_t kBestDeflateRatio = 1032;

// Gzip is recognised by content. An archive that is damaged, is cut off or unpacks past the limit
// is an Error.
class InputFile {
 public:
  explicit InputFile(const Path& path);

  // Returns fewer than `bytes` only at the end of the file.
  std::size_t read(void* into, std::size_t bytes);
  // As `read`, but the end of the file is an Error that names `what`.
  void read_exactly(void* into, std::size_t bytes, std::string_view what);
  // An upper bound on the unpacked size, to refuse a header that claims more.
  std::size_t size_bound();
  // Raises the unpacking limit by the `bytes` that a header declares, which may all be zeros.
  void expect(std::size_t bytes) { expected_ += bytes; }
  const std::string& name() const { return name_; }

 private:
  struct Close {
    void operator()(gzFile_s* file) const;
  };
  std::string name_;
  std::unique_ptr<gzFile_s, Close> file_;
  std::optional<std::size_t> size_;  // as stored; a pipe has none
  std::size_t unpacked_ = 0;
  std::size_t expected_ = 0;
};

// Lines end with LF, CRLF or CR, or with the file. A byte-order mark is dropped.
class LineReader {
 public:
  explicit LineReader(const Path& path);
  // Reads `text`; `name` is for messages.
  LineReader(std::string_view text, std::string name);

  // `line` is valid until the next call.
  bool next(std::string_view& line);

  // As InputFile::expect.
  void expect(std::size_t bytes) {
    if (file_) file_->expect(bytes);
  }

  const std::string& name() const { return name_; }
  Place place() const { return {name_, std::max(number_, 1L)}; }
  // False if the file ended in the middle of the last line returned.
  bool line_was_terminated() const { return terminated_; }

  // Throws an Error that names the file and the last line returned.
  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    place().fail(format, std::forward<Args>(args)...);
  }
  // `word` as a finite number, or an Error that calls it `what`.
  double real(std::string_view word, std::string_view what) const;
  std::int64_t integer(std::string_view word, std::string_view what) const;

 private:
  bool refill();
  void skip_byte_order_mark();

  std::string name_;
  std::unique_ptr<InputFile> file_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  long number_ = 0;
  std::size_t blank_lines_ = 0;  // in a row, up to the last line returned
  bool after_carriage_return_ = false;
  bool terminated_ = true;
};

// The lines of a whole file, each ending in LF.
std::string read_text(const Path& path);

}  // namespace darkfield
