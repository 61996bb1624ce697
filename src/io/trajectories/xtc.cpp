// XTC trajectories, and the decompression of their coordinates.
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/limits.hpp"
#include "base/memory.hpp"
#include "base/readable.hpp"
#include "io/binary_file.hpp"
#include "io/trajectories/indexed_trajectory.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {
namespace {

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

// Division by a multiplication, exact for numbers below 2^63.
struct Radix {
  constexpr explicit Radix(std::uint64_t digits = 1) : base(digits), inverse(UINT64_MAX / digits) {}

  // Removes and returns the lowest digit of `number`.
  std::int64_t take_digit(std::uint64_t& number) const {
    const auto quotient = static_cast<std::uint64_t>(Wide{number} * inverse >> 64);
    const std::uint64_t rest = number - quotient * base;
    const bool is_short = rest >= base;
    number = quotient + (is_short ? 1 : 0);
    return static_cast<std::int64_t>(is_short ? rest - base : rest);
  }

  std::uint64_t base, inverse;
};

constexpr auto kStepRadix = [] {
  std::array<Radix, kMostStepBits + 1> radices;
  for (int bits = kFewestStepBits; bits <= kMostStepBits; ++bits)
    radices[bits] = Radix(kStepRange[bits]);
  return radices;
}();

// Reads bits from the most significant down. Past the end it gives zeros.
class BitReader {
 public:
  explicit BitReader(std::string_view bytes) : bytes_(bytes) {}

  bool overran() const { return at_ > 8 * bytes_.size(); }

  // From 1 to kWindowBits bits.
  std::uint64_t take(int count) { return advance(count) >> (64 - count); }

  // Three digits of one number in a mixed radix, stored with its low byte first.
  [[gnu::always_inline]] Triple take_triple(int bits, const Radix& y, const Radix& z) {
    if (bits > kWindowBits) [[unlikely]] {
      Wide number = 0;
      for (int at = 0; at < bits; at += 8) number |= Wide{take(std::min(8, bits - at))} << at;
      const Wide rest = number / z.base;
      return {static_cast<std::int64_t>(rest / y.base), static_cast<std::int64_t>(rest % y.base),
              static_cast<std::int64_t>(number % z.base)};
    }
    const int whole = (bits - 1) / 8 * 8;  // the bits before the last byte, which may be short
    const std::uint64_t window = advance(bits);
    std::uint64_t number = (__builtin_bswap64(window) & ((std::uint64_t{1} << whole) - 1)) |
                           window << whole >> (64 - bits + whole) << whole;
    const std::int64_t third = z.take_digit(number), second = y.take_digit(number);
    return {static_cast<std::int64_t>(number), second, third};
  }

 private:
  static constexpr int kWindowBits = 57;

  // Passes over `count` bits, and returns a word that starts with them.
  [[gnu::always_inline]] std::uint64_t advance(int count) {
    static_assert(std::endian::native == std::endian::little);
    const std::size_t byte = at_ / 8, skipped = at_ % 8;
    at_ += count;
    std::uint64_t word = 0;
    if (byte + 8 <= bytes_.size()) [[likely]] {
      std::memcpy(&word, bytes_.data() + byte, 8);
    } else {
      for (std::size_t i = byte; i < bytes_.size(); ++i)
        word |= std::uint64_t{static_cast<std::uint8_t>(bytes_[i])} << 8 * (i - byte);
    }
    return __builtin_bswap64(word) << skipped;
  }

  std::string_view bytes_;
  std::size_t at_ = 0;  // in bits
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

  // No atom lies further from zero: a run has at most ten deltas, each under 2^25.
  double bound() const {
    return std::max(-double{1} * std::ranges::min(low), double{1} * std::ranges::max(high)) +
           10.0 * (1 << 25);
  }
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

  const Radix along_y(ranges[1]), along_z(ranges[2]);

  BitReader reader(bytes);
  std::int64_t step_bits = packing.step_bits;
  std::size_t steps = 0;
  for (std::size_t next = 0; next < positions.size();) {
    Triple at = per_axis ? Triple{} : reader.take_triple(joint_bits, along_y, along_z);
    for (int a = 0; a < 3 && per_axis; ++a)
      at[a] = static_cast<std::int64_t>(reader.take(bit_count(ranges[a])));
    if (at[0] < 0 || at[0] >= ranges[0] || at[1] >= ranges[1] || at[2] >= ranges[2]) return false;
    std::int64_t x = at[0] + packing.low[0], y = at[1] + packing.low[1], z = at[2] + packing.low[2];
    int change = 0;
    if (reader.take(1) != 0) {
      const auto code = static_cast<int>(reader.take(5));
      steps = code / 3;
      change = code % 3 - 1;
    }
    if (steps >= positions.size() - next) return false;
    if (steps > 0 && (step_bits < kFewestStepBits || step_bits > kMostStepBits)) return false;

    // The format swaps a group's first two atoms, so that both deltas in a water are bonds: H, O,
    // H.
    positions[next + (steps > 0 ? 1 : 0)] = {x * scale, y * scale, z * scale};
    for (std::size_t i = 0; i < steps; ++i) {
      const Radix& radix = kStepRadix[step_bits];
      const Triple step = reader.take_triple(static_cast<int>(step_bits), radix, radix);
      const auto half = static_cast<std::int64_t>(radix.base / 2);
      x += step[0] - half;
      y += step[1] - half;
      z += step[2] - half;
      positions[next + (i == 0 ? 0 : i + 1)] = {x * scale, y * scale, z * scale};
    }
    next += steps + 1;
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
  Cell cell{};
  float time = 0;
  float precision = 0;  // quantisation steps per nm
  XtcPacking packing;
  std::size_t start = 0;  // of the coordinates
  std::size_t bytes = 0;
  bool has_positions = true;

  std::size_t end() const { return start + round_up(bytes, 4); }
};

class XtcTrajectory final : public IndexedTrajectory<XtcTrajectory> {
 public:
  XtcTrajectory(const Path& path, Observer& observer) : IndexedTrajectory(path) {
    index_frames(observer);
  }

  void read(std::size_t index, Frame& frame) override {
    const FrameHeader header = header_of(index);
    start_frame(frame, {checked_cell(frame_text(file_.name(), index), header.cell)}, header.time);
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
    if (header.packing.bound() * kNanometre > limits::kCoordinate * header.precision)
      check_frame(file_.name(), index, frame);
  }

 private:
  friend IndexedTrajectory;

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
    if (atoms_ == 0) atoms_ = atoms;
    if (atoms == 0 || atoms > limits::kAtoms || atoms != field<std::uint32_t>(bytes, 13)) {
      fail("{}: frame {} is damaged: it claims {}", file_.name(), index, counted(atoms, "atom"));
    }
    check_frame_size(file_.name(), index, atoms, atoms_);

    FrameHeader header;
    header.time = field<float>(bytes, 3);
    for (std::size_t i = 0; i < 9; ++i)
      header.cell.edges[i / 3][i % 3] = kNanometre * field<float>(bytes, 4 + i);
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
};

}  // namespace

Coordinates open_xtc(const Path& path, Observer& observer) {
  auto trajectory = std::make_unique<XtcTrajectory>(path, observer);
  const std::size_t atoms = trajectory->atoms();
  require_memory(static_cast<double>(atoms) * sizeof(Vec3), path.string());
  return {atoms, std::move(trajectory), {}};
}

}  // namespace darkfield
