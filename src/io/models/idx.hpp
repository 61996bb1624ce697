// IDX files of bytes, as MNIST and its like come in.
#pragma once

#include <cstdint>
#include <vector>

#include "base/input_file.hpp"

namespace darkfield {

struct IdxArray {
  std::vector<std::size_t> shape;
  std::vector<std::uint8_t> values;
};

// By the name, such as train-images-idx3-ubyte.gz.
bool is_idx_file(const Path& path);
IdxArray read_idx(const Path& path);

}  // namespace darkfield
