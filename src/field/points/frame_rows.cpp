#include "field/points/frame_rows.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <vector>

#include "base/error.hpp"
#include "base/scratch_folder.hpp"

namespace darkfield {
namespace {

void check_rows_file(const std::fstream& file) {
  if (file) return;
  fail("the time series cannot be kept in a temporary file: {}; set TMPDIR to a folder with room",
       std::strerror(errno));
}

}  // namespace

void FrameRows::open(std::size_t frames, std::size_t width) {
  // The file loses its name at once, so nothing is left however the run ends.
  const ScratchFolder folder;
  file_.open(folder / "rows", std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
  size_ = frames * width;
  write(size_, std::array{0.0});
}

void FrameRows::write(std::size_t first, std::span<const double> values) {
  file_.seekp(static_cast<std::streamoff>(first * sizeof(double)));
  file_.write(reinterpret_cast<const char*>(values.data()),
              static_cast<std::streamsize>(values.size_bytes()));
  file_.flush();
  check_rows_file(file_);
}

void FrameRows::read(std::size_t first, std::span<double> values) const {
  file_.seekg(static_cast<std::streamoff>(first * sizeof(double)));
  file_.read(reinterpret_cast<char*>(values.data()),
             static_cast<std::streamsize>(values.size_bytes()));
  check_rows_file(file_);
}

template <class Change>
void FrameRows::change_blocks(const Change& change) {
  constexpr std::size_t kBlock = std::size_t{1} << 16;
  std::vector<double> block;
  for (std::size_t first = 0; first < size_; first += kBlock) {
    block.resize(std::min(kBlock, size_ - first));
    read(first, block);
    change(first, std::span(block));
    write(first, block);
  }
}

void FrameRows::merge(const Accumulator& copy) {
  std::vector<double> theirs;
  change_blocks([&](std::size_t first, std::span<double> block) {
    theirs.resize(block.size());
    dynamic_cast<const FrameRows&>(copy).read(first, theirs);
    for (std::size_t i = 0; i < block.size(); ++i) block[i] += theirs[i];
  });
}

void FrameRows::pool(Ranks& ranks) {
  change_blocks([&](std::size_t /*first*/, std::span<double> block) { ranks.sum(block); });
}

}  // namespace darkfield
