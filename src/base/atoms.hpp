// A molecule as plain data.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <string_view>
#include <vector>

#include "base/geometry.hpp"

namespace darkfield {

// Up to eight characters, stored in place: ten million labelled atoms must not need the heap.
class ShortName {
 public:
  ShortName() = default;
  explicit ShortName(std::string_view text) { text.copy(letters_.data(), letters_.size()); }
  static ShortName from_end(std::string_view text) {
    return ShortName(text.substr(text.size() - std::min(text.size(), sizeof(letters_))));
  }

  std::string_view view() const {
    return {letters_.data(), std::find(letters_.begin(), letters_.end(), '\0')};
  }
  bool operator==(const ShortName&) const = default;

 private:
  std::array<char, 8> letters_{};
};

// An atom's identifiers as read from a file. Those that the file lacks are empty or zero.
struct AtomLabel {
  ShortName name;
  ShortName residue_name;
  ShortName chain;
  ShortName segment;
  std::int32_t residue = 0;
  char insertion_code = '\0';
  std::uint8_t atomic_number = 0;
  bool hetero = false;
  bool is_radius_guessed = false;  // from the element, as the file gives none
};

// `radii` and `labels` are empty where the file has none, and otherwise as long as `charges`.
struct Atoms {
  std::vector<Vec3> positions;  // Å
  std::vector<double> charges;  // e
  std::vector<float> radii;     // Å
  std::vector<AtomLabel> labels;

  std::size_t size() const { return charges.size(); }
  double total_charge() const { return std::accumulate(charges.begin(), charges.end(), 0.0); }
};

}  // namespace darkfield
