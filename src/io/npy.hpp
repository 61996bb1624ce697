// NumPy's .npy arrays.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/output_file.hpp"

namespace darkfield {

struct NpyArray {
  std::vector<std::size_t> shape;
  std::vector<double> values;  // in C order
};

// Reads floats of 4 or 8 bytes and integers of any size, in either byte order, C or Fortran.
NpyArray read_npy(const Path& path);
// Reads the header alone.
std::vector<std::size_t> read_npy_shape(const Path& path);

// Gives the values of any file that read_npy takes, as float32 in C order, a part at a time.
// Memory is constant, except that a file in Fortran order is loaded whole.
class NpyReader {
 public:
  explicit NpyReader(const Path& path);
  NpyReader(NpyReader&&) noexcept;
  NpyReader& operator=(NpyReader&&) noexcept;
  ~NpyReader();

  const std::vector<std::size_t>& shape() const;
  // Whether the type is one that image libraries give: uint8 or uint16.
  bool holds_pixels() const;
  // Fills `next` with the values after those read so far. To ask for too many is an Error.
  void read(std::span<float> next);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Starts an array in C order, whose values are to follow. `type` is such as "f8".
void write_npy_header(OutputFile& file, std::span<const std::size_t> shape, std::string_view type);
// Writes float32 in C order.
void write_npy(OutputFile& file, std::span<const std::size_t> shape, std::span<const float> values);

}  // namespace darkfield
