#include "io/trajectories/xtc.hpp"

#include <cmath>
#include <cstdint>

#include "base/limits.hpp"
#include "base/memory.hpp"
#include "base/readable.hpp"
#include "io/binary_file.hpp"
#include "io/trajectories/xtc_packing.hpp"

namespace darkfield {
namespace {

constexpr double kNanometre = 10;  // Å
constexpr std::int32_t kMagic = 1995;
constexpr std::int32_t kMagicOfLongFrames = 2023;  // their byte count has 64 bits
constexpr std::size_t kMostUnpackedAtoms = 9;

// Field `index` of four bytes.
template <class T>
T field(const char* bytes, std::size_t index) {
  return load<T>(bytes + 4 * index, std::endian::big);
}

struct FrameHeader {
  std::optional<Cell> cell;
  float precision = 0;  // integers to the nm
  XtcPacking packing;
  std::size_t start = 0;  // of the coordinates
  std::size_t bytes = 0;

  std::size_t end() const { return start + round_up(bytes, 4); }
};

class XtcTrajectory : public Trajectory {
 public:
  XtcTrajectory(const Path& path, Observer& observer) : file_(path) {
    std::size_t offset = 0;
    for (; const auto header = read_header(offset, frames_); ++frames_) {
      offset = header->end();
      observer.check_cancelled();
    }
    if (offset < file_.size() || frames_ == 0) report_cut_off(file_.name(), frames_, observer);
  }

  std::size_t atoms() const { return atoms_; }
  std::size_t frames() const override { return frames_; }

  void read(std::size_t index, Frame& frame) override {
    if (index < next_) next_ = offset_ = 0;
    FrameHeader header;
    for (; next_ <= index; ++next_) {
      const auto found = read_header(offset_, next_);
      if (!found) fail("{}: the file ends before frame {}", file_.name(), index);
      header = *found;
      offset_ = header.end();
    }
    frame.cell = header.cell;
    frame.positions.resize(atoms_);
    const char* bytes = file_.read(header.start, header.bytes);
    if (atoms_ <= kMostUnpackedAtoms) {
      for (std::size_t i = 0; i < 3 * atoms_; ++i) {
        frame.positions[i / 3][i % 3] = kNanometre * field<float>(bytes, i);
      }
    } else if (!std::isfinite(header.precision) || header.precision <= 0 ||
               !unpack_xtc(header.packing, {bytes, header.bytes}, kNanometre / header.precision,
                           frame.positions)) {
      fail("{}: frame {} is damaged: its coordinates cannot be unpacked", file_.name(), index);
    }
    check_frame(file_.name(), index, frame);
  }

 private:
  // Nothing if the file ends before the frame does.
  std::optional<FrameHeader> read_header(std::size_t offset, std::size_t index) {
    constexpr std::size_t kCommonBytes = 56;  // magic, atoms, step, time, box, atoms again
    if (!file_.holds(offset, kCommonBytes)) return std::nullopt;
    const char* bytes = file_.read(offset, kCommonBytes);
    const auto magic = field<std::int32_t>(bytes, 0);
    if (magic != kMagic && magic != kMagicOfLongFrames) {
      if (index == 0) fail("{}: not an XTC file: it does not start with {}", file_.name(), kMagic);
      fail("{}: frame {} is damaged: it does not start with {}", file_.name(), index, kMagic);
    }
    const std::size_t atoms = field<std::uint32_t>(bytes, 1);
    if (index == 0) atoms_ = atoms;
    if (atoms == 0 || atoms > limits::kAtoms || atoms != field<std::uint32_t>(bytes, 13)) {
      fail("{}: frame {} is damaged: it claims {}", file_.name(), index, counted(atoms, "atom"));
    }
    if (atoms != atoms_) {
      fail("{}: frame {} has {}, but frame 0 has {}", file_.name(), index, counted(atoms, "atom"),
           readable_count(atoms_));
    }

    FrameHeader header;
    Cell cell;
    for (std::size_t i = 0; i < 9; ++i)
      cell.edges[i / 3][i % 3] = kNanometre * field<float>(bytes, 4 + i);
    header.cell = unless_placeholder(cell);
    header.start = offset + kCommonBytes;
    header.bytes = 12 * atoms;
    if (atoms > kMostUnpackedAtoms && !read_packing(magic, header)) return std::nullopt;
    if (!file_.holds(header.start, header.bytes)) return std::nullopt;
    if (header.end() > file_.size()) return std::nullopt;
    if (atoms > 4 * header.bytes) {  // an atom takes two bits at the least
      fail("{}: frame {} claims {}, but has only {}", file_.name(), index, counted(atoms, "atom"),
           counted(header.bytes, "byte"));
    }
    return header;
  }

  bool read_packing(std::int32_t magic, FrameHeader& header) {
    const std::size_t size = magic == kMagic ? 36 : 40;
    if (!file_.holds(header.start, size)) return false;
    const char* bytes = file_.read(header.start, size);
    header.precision = field<float>(bytes, 0);
    for (std::size_t a = 0; a < 3; ++a) {
      header.packing.low[a] = field<std::int32_t>(bytes, 1 + a);
      header.packing.high[a] = field<std::int32_t>(bytes, 4 + a);
    }
    header.packing.step_bits = field<std::int32_t>(bytes, 7);
    header.bytes =
        magic == kMagic ? field<std::uint32_t>(bytes, 8) : field<std::uint64_t>(bytes, 8);
    header.start += size;
    return true;
  }

  BinaryFile file_;
  std::size_t atoms_ = 0;
  std::size_t frames_ = 0;
  std::size_t next_ = 0;  // the frame at `offset_`
  std::size_t offset_ = 0;
};

}  // namespace

Coordinates open_xtc(const Path& path, Observer& observer) {
  auto trajectory = std::make_unique<XtcTrajectory>(path, observer);
  const std::size_t atoms = trajectory->atoms();
  require_memory(static_cast<double>(atoms) * sizeof(Vec3), path.string());
  return {atoms, std::move(trajectory), {}};
}

}  // namespace darkfield
