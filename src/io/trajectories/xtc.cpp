// XTC trajectories, and the decompression of their coordinates.
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "base/limits.hpp"
#include "base/memory.hpp"
#include "base/readable.hpp"
#include "io/binary_file.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {
namespace {

constexpr double kNanometre = 10;  // Å
constexpr std::int32_t kMagic = 1995;
constexpr std::int32_t kMagicOfLongFrames = 2023;  // their byte count has 64 bits
constexpr std::size_t kMostUnpackedAtoms = 9;

using Triple = std::array<std::int64_t, 3>;
using Wide = __uint128_t;

// The range on each axis of a delta of `bits` bits (xdrfile's magicints): floor(2^(bits/3)), except
// for a few entries that the format fixes otherwise.
constexpr int kFewestStepBits = 9;
constexpr int kMostStepBits = 72;
constexpr auto kStepRange = [] {
  std::array<std::int64_t, kMostStepBits + 1> ranges{};
  for (int bits = kFewestStepBits; bits <= kMostStepBits; ++bits) {
    for (std::int64_t bit = 1 << 24; bit > 0; bit /= 2) {
      const Wide trial = ranges[bits] + bit;
      if (trial * trial * trial <= Wide{1} << bits) ranges[bits] += bit;
    }
  }
  ranges[37] = 5060;
  ranges[57] = 524287;
  ranges[69] = 8388607;
  return ranges;
}();

// Reads bits from the most significant down. Past the end it gives zeros.
class BitReader {
 public:
  explicit BitReader(std::string_view bytes) : bytes_(bytes) {}

  bool overran() const { return next_ > bytes_.size(); }

  // At most 33 bits.
  std::uint64_t take(int count) {
    for (; held_ < count; held_ += 8, ++next_) {
      window_ =
          window_ << 8 | (next_ < bytes_.size() ? static_cast<std::uint8_t>(bytes_[next_]) : 0);
    }
    held_ -= count;
    return window_ >> held_ & ((std::uint64_t{1} << count) - 1);
  }

  // Three digits of one number in the mixed radix `ranges`, stored with its low byte first.
  Triple take_triple(int bits, const Triple& ranges) {
    return bits <= 64 ? digits<std::uint64_t>(bits, ranges) : digits<Wide>(bits, ranges);
  }

 private:
  template <class Number>
  Triple digits(int bits, const Triple& ranges) {
    Number number = 0;
    for (int at = 0; at < bits; at += 8) number |= Number{take(std::min(8, bits - at))} << at;
    const Number rest = number / ranges[2];
    return {static_cast<std::int64_t>(rest / ranges[1]),
            static_cast<std::int64_t>(rest % ranges[1]),
            static_cast<std::int64_t>(number % ranges[2])};
  }

  std::string_view bytes_;
  std::size_t next_ = 0;
  std::uint64_t window_ = 0;
  int held_ = 0;
};

int bit_count(Wide number) {
  int bits = 0;
  for (; number > 0; number >>= 1) ++bits;
  return bits;
}

// The parameters that precede a frame's bit stream. Coordinates are quantised to integers.
struct XtcPacking {
  std::array<std::int32_t, 3> low{}, high{};
  std::int32_t step_bits = 0;  // the initial width of a delta between consecutive atoms
};

// Decodes the bit stream into `positions`, times `scale`; returns false if it is damaged. Atoms
// come in groups: one absolute position in the bounding box, then a run of small deltas, each from
// the atom before. A flag says whether the run's length or bit width differs from the last group's.
bool unpack_xtc(const XtcPacking& packing, std::string_view bytes, double scale,
                std::span<Vec3> positions) {
  Triple ranges{};
  for (int a = 0; a < 3; ++a) {
    ranges[a] = std::int64_t{packing.high[a]} - packing.low[a] + 1;
    if (ranges[a] < 1) return false;
  }
  const bool per_axis = std::max({ranges[0], ranges[1], ranges[2]}) >= 1 << 24;
  const int joint_bits = bit_count(Wide{1} * ranges[0] * ranges[1] * ranges[2]);

  BitReader reader(bytes);
  std::int64_t step_bits = packing.step_bits;
  std::size_t steps = 0;
  for (std::size_t next = 0; next < positions.size();) {
    Triple at = per_axis ? Triple{} : reader.take_triple(joint_bits, ranges);
    for (int a = 0; a < 3; ++a) {
      if (per_axis) at[a] = static_cast<std::int64_t>(reader.take(bit_count(ranges[a])));
      if (at[a] >= ranges[a]) return false;
      at[a] += packing.low[a];
    }
    int change = 0;
    if (reader.take(1) != 0) {
      const auto code = static_cast<int>(reader.take(5));
      steps = code / 3;
      change = code % 3 - 1;
    }
    if (steps >= positions.size() - next) return false;
    if (steps > 0 && (step_bits < kFewestStepBits || step_bits > kMostStepBits)) return false;

    const auto store = [&] { positions[next++] = {at[0] * scale, at[1] * scale, at[2] * scale}; };
    store();
    for (std::size_t i = 0; i < steps; ++i) {
      const std::int64_t range = kStepRange[step_bits];
      const Triple step = reader.take_triple(static_cast<int>(step_bits), {range, range, range});
      for (int a = 0; a < 3; ++a) at[a] += step[a] - range / 2;
      store();
      // The format swaps a group's first two atoms, so that both deltas in a water are bonds: H, O,
      // H.
      if (i == 0) std::swap(positions[next - 2], positions[next - 1]);
    }
    step_bits += change;
    if (reader.overran()) return false;
  }
  return true;
}

// The `index`th big-endian word of four bytes.
template <class T>
T field(const char* bytes, std::size_t index) {
  return load<T>(bytes + 4 * index, std::endian::big);
}

struct FrameHeader {
  std::optional<Cell> cell;
  float precision = 0;  // quantisation steps per nm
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
    if (!file_.holds(header.start, header.bytes) || header.end() > file_.size())
      return std::nullopt;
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
