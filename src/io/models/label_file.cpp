#include "io/models/label_file.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace darkfield {

std::string label_line(std::size_t class_index, const std::array<double, 4>& pixel_box,
                       std::size_t width, std::size_t height) {
  constexpr double kLastDigit = 1e-6;
  const auto fraction = [](double pixels, std::size_t side) {
    return std::clamp(pixels / static_cast<double>(side), 0.0, 1.0);
  };
  const auto [x, y, box_width, box_height] = pixel_box;
  const double left = fraction(x, width), right = fraction(x + box_width, width);
  const double top = fraction(y, height), bottom = fraction(y + box_height, height);
  const bool has_area = right - left >= kLastDigit && bottom - top >= kLastDigit;
  if (!has_area) return "";
  return fmt::format("{} {:.6f} {:.6f} {:.6f} {:.6f}\n", class_index, (left + right) / 2,
                     (top + bottom) / 2, right - left, bottom - top);
}

}  // namespace darkfield
