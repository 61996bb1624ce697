// The columns that every table of potentials at points starts with.
#pragma once

#include <fmt/core.h>

#include <iterator>
#include <string>
#include <string_view>

#include "base/geometry.hpp"

namespace darkfield {

inline constexpr std::string_view kPointCsvHeader = "x,y,z,potential";

inline std::string point_text_header(std::string_view units) {
  return fmt::format("#{:>11} {:>12} {:>12}  potential in {}", "x", "y", "z", units);
}

inline void append_point_csv(std::string& text, const Vec3& at, float potential) {
  fmt::format_to(std::back_inserter(text), "{:.12g},{:.12g},{:.12g},{}", at[0], at[1], at[2],
                 potential);
}

inline void append_point_text(std::string& text, const Vec3& at, float potential) {
  fmt::format_to(std::back_inserter(text), "{:12.5f} {:12.5f} {:12.5f} {:>15}", at[0], at[1], at[2],
                 potential);
}

}  // namespace darkfield
