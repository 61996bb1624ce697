#include "io/trajectories/xtc_packing.hpp"

namespace darkfield {
namespace {

using Triple = std::array<std::int64_t, 3>;
using Wide = __uint128_t;

// How many values each axis of a step of `bits` bits can take: 2^(bits/3) rounded down, save for
// a few sizes that the format fixes otherwise.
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

}  // namespace

// Atoms come in groups: one placed within the bounding box, then some as small steps, each from
// the one before. A flag says whether the number of steps or their size differs from the last
// group's.
bool unpack_xtc(const XtcPacking& packing, std::string_view bytes, double scale,
                std::span<Vec3> positions) {
  Triple ranges{};
  for (int a = 0; a < 3; ++a) {
    ranges[a] = std::int64_t{packing.high[a]} - packing.low[a] + 1;
    if (ranges[a] < 1) return false;
  }
  const bool apart = std::max({ranges[0], ranges[1], ranges[2]}) >= 1 << 24;
  const int joint_bits = bit_count(Wide{1} * ranges[0] * ranges[1] * ranges[2]);

  BitReader reader(bytes);
  std::int64_t step_bits = packing.step_bits;
  std::size_t steps = 0;
  for (std::size_t next = 0; next < positions.size();) {
    Triple at = apart ? Triple{} : reader.take_triple(joint_bits, ranges);
    for (int a = 0; a < 3; ++a) {
      if (apart) at[a] = static_cast<std::int64_t>(reader.take(bit_count(ranges[a])));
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
      // The first two change places, so that both steps in a water are bonds: H, O, H.
      if (i == 0) std::swap(positions[next - 2], positions[next - 1]);
    }
    step_bits += change;
    if (reader.overran()) return false;
  }
  return true;
}

}  // namespace darkfield
