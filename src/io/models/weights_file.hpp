// Darknet's .weights: a short header, then float32 values that only a cfg gives meaning to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>

#include "base/output_file.hpp"

namespace darkfield {

class WeightsFile {
 public:
  // A file that is empty, lacks the header or plainly is something else is an Error.
  explicit WeightsFile(const Path& path);

  const std::string& name() const { return name_; }
  std::size_t header_bytes() const { return header_bytes_; }
  std::size_t file_bytes() const { return file_bytes_; }
  // Whether connected layers are stored as W[in][out].
  bool transposed() const { return transposed_; }

  // `first_float` counts from the end of the header. Threads may read at once.
  void read(std::size_t first_float, std::span<float> into) const;

 private:
  void read_bytes(std::size_t offset, std::span<char> into) const;

  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::string name_;
  std::unique_ptr<std::FILE, Close> file_;
  std::size_t header_bytes_ = 0;
  std::size_t file_bytes_ = 0;
  bool transposed_ = false;
};

// Writes version 0.2.0, which both forks of darknet and OpenCV read.
void write_weights_header(OutputFile& file, std::uint64_t seen);

}  // namespace darkfield
