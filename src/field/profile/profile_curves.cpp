#include "field/profile/profile_curves.hpp"

#include <fmt/core.h>

#include <cmath>
#include <iterator>

#include "picture/line_plot.hpp"

namespace darkfield {

std::string ProfileCurves::csv() const {
  std::string text = fmt::format("position,potential,{}charge_density\n",
                                 errors.empty() ? "" : "potential_error,");
  const auto out = std::back_inserter(text);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    fmt::format_to(out, "{:.10g},{:.10g},", positions[i], potentials[i]);
    if (!errors.empty()) fmt::format_to(out, "{:.6g},", errors[i]);
    fmt::format_to(out, "{:.10g}\n", densities[i]);
  }
  return text;
}

std::string ProfileCurves::table() const {
  std::string text = fmt::format("# position in Å, potential in {}, {}charge density in e/Å³\n",
                                 units, errors.empty() ? "" : "its standard error, ");
  const auto out = std::back_inserter(text);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    fmt::format_to(out, "{:12.5f} {:15.8g}", positions[i], potentials[i]);
    if (!errors.empty()) fmt::format_to(out, " {:12.4g}", errors[i]);
    fmt::format_to(out, " {:15.8g}\n", densities[i]);
  }
  return text;
}

void ProfileCurves::plot(OutputFile& file) const {
  LinePlot chart{title, "position from the centre (Å)", fmt::format("potential ({})", units)};
  chart.series.push_back({errors.empty() ? "" : "mean", positions, potentials});
  if (!errors.empty()) {
    Series& band =
        chart.series.emplace_back(Series{"± standard error", {}, {}, Series::Style::dashes});
    for (const double sign : {-1, 1}) {
      band.x.insert(band.x.end(), positions.begin(), positions.end());
      for (std::size_t i = 0; i < errors.size(); ++i)
        band.y.push_back(potentials[i] + sign * errors[i]);
      band.x.push_back(0);
      band.y.push_back(std::nan(""));
    }
  }
  write_line_plot(file, chart);
}

}  // namespace darkfield
