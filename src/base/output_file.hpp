// Atomic file output: a write to a temporary name, then a rename.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "base/input_file.hpp"
#include "base/observer.hpp"

namespace darkfield {

// The file that writing to `path` replaces or creates: a symbolic link itself stays.
Path follow_links(Path path);

// Unlinks the temporary file of every uncommitted OutputFile. For a signal handler, which must then
// end the process: any thread that opens, commits or drops an OutputFile afterwards spins for ever.
void remove_temporaries();

// An existing file of the same name stays intact until `commit`; without it, no new file is left.
// A name that ends in ".gz" is compressed.
class OutputFile {
 public:
  // `observer`, if given, can cancel a long write.
  explicit OutputFile(const Path& path, const Observer* observer = nullptr);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Throws the Error that writing to `path` would, and changes nothing.
  static void check_writable(const Path& path);

  void write(std::string_view bytes);

  template <class T>
  void write_array(std::span<const T> values) {
    write({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }

  // Writes pieces 0 to count - 1 in order. `make` appends a piece to an empty string, and runs on
  // every thread, as does compression. Pieces of some hundred kilobytes work best.
  void write_pieces(std::size_t count, const std::function<void(std::size_t, std::string&)>& make);

  // Ends the writing. After this only the rename of `commit` can fail.
  void finish();
  void commit();

  const std::string& name() const { return name_; }
  // Between `finish` and `commit`, a library that opens files by name may edit the temporary file.
  const Path& temporary() const { return temporary_; }

 private:
  void flush();
  void put(std::string_view bytes);
  [[noreturn]] void fail_with_errno() const;

  std::string name_;
  Path target_;
  Path temporary_;
  const Observer* observer_;
  int descriptor_ = -1;
  bool gzip_;
  unsigned long checksum_ = 0;
  std::size_t unpacked_bytes_ = 0;
  std::string pending_;
};

}  // namespace darkfield
