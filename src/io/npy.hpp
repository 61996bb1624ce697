// NumPy's .npy arrays.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "base/output_file.hpp"

namespace darkfield {

struct NpyHeader {
  std::string type;  // such as "<f4"
  bool fortran_order = false;
  std::vector<std::size_t> shape;
};

struct NpyArray {
  std::vector<std::size_t> shape;
  std::vector<double> values;  // in C order
};

// Reads floats of 4 or 8 bytes and integers of any size, in either byte order, C or Fortran.
NpyArray read_npy(const Path& path);
// Reads the header alone.
std::vector<std::size_t> read_npy_shape(const Path& path);

// Streams the values of any file that read_npy accepts, as float32 in C order. Memory is constant,
// except that a file in Fortran order is loaded whole.
class NpyReader {
 public:
  explicit NpyReader(const Path& path);

  const std::vector<std::size_t>& shape() const { return header_.shape; }
  // Whether the type is one that image libraries give: uint8 or uint16.
  bool holds_pixels() const { return header_.type.ends_with("u1") || header_.type.ends_with("u2"); }
  // Fills `next` with the values after those read so far. To ask for too many is an Error.
  void read(std::span<float> next);

 private:
  InputFile file_;
  NpyHeader header_;
  std::size_t count_, taken_ = 0;
  std::vector<float> reordered_;  // the whole array, if the file is in Fortran order
};

// Starts an array in C order, whose values are to follow. `type` is such as "f8".
void write_npy_header(OutputFile& file, std::span<const std::size_t> shape, std::string_view type);
// Writes float32 in C order.
void write_npy(OutputFile& file, std::span<const std::size_t> shape, std::span<const float> values);

}  // namespace darkfield
