// Counter-based random numbers, which depend only on a key and are the same on every machine.
#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>

namespace darkfield {

// SplitMix64, seeded from the key alone, so any step of a run can be reproduced without the others.
class Random {
 public:
  Random(std::initializer_list<std::uint64_t> key) {
    for (const std::uint64_t part : key) state_ = next() ^ part;
  }

  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }
  // Uniform in [0, count).
  std::uint64_t below(std::uint64_t count) { return next() % count; }
  // Uniform in [-1, 1).
  double centred() { return std::ldexp(static_cast<double>(next() >> 11), -52) - 1; }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace darkfield
