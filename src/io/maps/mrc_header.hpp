// The 1,024 bytes that start an MRC2014 or CCP4 map, and the grid that they describe.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "base/geometry.hpp"
#include "base/input_file.hpp"

namespace darkfield {

// `size`, `start` and `axes` go by column, row and section; other triples by x, y and z.
struct MrcHeader {
  std::array<std::int32_t, 3> size;
  std::int32_t mode;
  std::array<std::int32_t, 3> start;
  std::array<std::int32_t, 3> intervals;
  std::array<float, 3> cell;
  std::array<float, 3> angles;
  std::array<std::int32_t, 3> axes;  // 1 for x, 2 for y, 3 for z
  float least, greatest, mean;
  std::int32_t space_group;
  std::int32_t extended_bytes;
  std::array<std::int32_t, 3> extra;
  std::int32_t version;
  std::array<std::int32_t, 10> more_extra;
  std::int32_t imod_stamp, imod_flags;
  std::array<std::int32_t, 9> last_extra;
  std::array<float, 3> origin;
  std::array<char, 4> magic;
  std::array<std::uint8_t, 4> machine_stamp;
  float deviation;
  std::int32_t label_count;
  std::array<std::array<char, 80>, 10> labels;
};
static_assert(sizeof(MrcHeader) == 1024);

// A header for float32 values with x fastest, without statistics or labels. Throws an Error that
// names the file if it cannot describe `grid`.
MrcHeader make_mrc_header(const Path& name, const Grid& grid);

// Reads a header into this machine's byte order, and says whether the file has the other one.
MrcHeader read_mrc_header(InputFile& file, bool& swapped);

// Each length is the shortest decimal that rounds to the header's float32.
Grid mrc_grid(const std::string& name, const MrcHeader& header);

}  // namespace darkfield
