#include "io/models/checkpoint.hpp"

#include <zlib.h>

#include <bit>

#include "io/binary_file.hpp"

namespace darkfield {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr std::string_view kCheckpointMagic = "DFCHKPT\n";
constexpr std::uint64_t kCheckpointVersion = 1;

template <class State, class Visit>
void each_array(State& c, const Visit& visit) {
  visit(c.cfg);
  visit(c.structure);
  visit(c.device);
  visit(c.log);
  visit(c.values);
  visit(c.first_moments);
  visit(c.second_moments);
}

void add_to_checksum(std::uint64_t& checksum, const void* data, std::size_t bytes) {
  if (bytes > 0) checksum = crc32_z(checksum, static_cast<const Bytef*>(data), bytes);
}

}  // namespace

void write_checkpoint(OutputFile& file, const Checkpoint& checkpoint) {
  std::uint64_t checksum = 0;
  const auto put = [&](const void* data, std::size_t bytes) {
    add_to_checksum(checksum, data, bytes);
    file.write({static_cast<const char*>(data), bytes});
  };
  const auto put_count = [&](std::uint64_t count) { put(&count, sizeof count); };
  file.write(kCheckpointMagic);
  put_count(kCheckpointVersion);
  put_count(checkpoint.iteration);
  each_array(checkpoint, [&](const auto& array) {
    put_count(array.size());
    put(array.data(), array.size() * sizeof(array[0]));
  });
  put_count(checksum);
}

Checkpoint read_checkpoint(const Path& path) {
  InputFile file(path);
  std::uint64_t checksum = 0;
  const auto get_count = [&] {
    std::uint64_t count = 0;
    file.read_exactly(&count, sizeof count, "the checkpoint");
    add_to_checksum(checksum, &count, sizeof count);
    return count;
  };
  std::string magic(kCheckpointMagic.size(), '\0');
  if (file.read(magic.data(), magic.size()) < magic.size() || magic != kCheckpointMagic)
    fail("{}: not a checkpoint of Darkfield", file.name());
  if (const std::uint64_t version = get_count(); version != kCheckpointVersion)
    fail("{}: the checkpoint has version {}, and this Darkfield reads version {}", file.name(),
         version, kCheckpointVersion);
  Checkpoint checkpoint;
  checkpoint.iteration = get_count();
  each_array(checkpoint, [&](auto& array) {
    const std::uint64_t count = get_count();
    if (count > file.size_bound() / sizeof(array[0]))
      fail("{}: the checkpoint is cut off or damaged: it claims more than it holds", file.name());
    read_claimed_array(file, count, "the checkpoint", array);
    add_to_checksum(checksum, array.data(), count * sizeof(array[0]));
  });
  if (const std::uint64_t expected = checksum; get_count() != expected)
    fail("{}: the checkpoint is damaged: its checksum is wrong", file.name());
  return checkpoint;
}

}  // namespace darkfield
