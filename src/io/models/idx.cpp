#include "io/models/idx.hpp"

#include "base/text.hpp"
#include "io/binary_file.hpp"

namespace darkfield {

bool is_idx_file(const Path& path) {
  const std::string name = lower(path.filename().string());
  return name.find("ubyte") != std::string::npos || format_extension(path).starts_with(".idx");
}

IdxArray read_idx(const Path& path) {
  constexpr char kUnsignedByte = 8;
  InputFile file(path);
  std::array<char, 4> word{};
  if (file.read(word.data(), 4) < 4 || word[0] != 0 || word[1] != 0 || word[3] < 1 || word[3] > 4)
    fail("{}: not an IDX file", file.name());
  if (word[2] != kUnsignedByte)
    fail("{}: the IDX file has type {:#04x}; only unsigned bytes are read", file.name(),
         static_cast<std::uint8_t>(word[2]));
  IdxArray array;
  array.shape.resize(word[3]);
  double claimed = 1;
  for (std::size_t& side : array.shape) {
    file.read_exactly(word.data(), 4, "the header");
    side = load<std::uint32_t>(word.data(), std::endian::big);
    claimed *= static_cast<double>(side);
  }
  if (claimed == 0) fail("{}: the IDX file has no values", file.name());
  if (claimed >= static_cast<double>(file.size_bound()))
    fail("{}: the header claims {:.0f} values, more than the file holds", file.name(), claimed);
  read_claimed_array(file, static_cast<std::size_t>(claimed), "the values", array.values);
  return array;
}

}  // namespace darkfield
