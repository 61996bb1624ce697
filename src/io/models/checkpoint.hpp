// A training run's whole state. docs/compatibility.md gives the format.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/output_file.hpp"

namespace darkfield {

// No generator state is stored: random numbers derive from the seed in `cfg` and from `iteration`.
struct Checkpoint {
  std::uint64_t iteration = 0;  // how many are done
  std::string cfg;              // resolved
  std::string structure;        // what the arrays mean; a run that resumes must have the same
  std::string device;
  std::vector<double> log;
  std::vector<float> values, first_moments, second_moments;
};

void write_checkpoint(OutputFile& file, const Checkpoint& checkpoint);
// A file that is cut off, damaged or from a later version is an Error.
Checkpoint read_checkpoint(const Path& path);

}  // namespace darkfield
