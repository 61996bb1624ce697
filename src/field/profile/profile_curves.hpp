// A profile as it is shown: as a table or a plot.
#pragma once

#include <string>
#include <vector>

#include "base/output_file.hpp"

namespace darkfield {

struct ProfileCurves {
  static constexpr std::string_view kName = "a profile";

  std::string title;
  std::string units;
  std::vector<double> positions;   // Å from the centre
  std::vector<double> potentials;  // in `units`
  std::vector<double> errors;      // of those; empty for one frame
  std::vector<double> densities;   // e/Å³

  std::string csv() const;
  // Aligned columns under a # comment, as numpy.loadtxt reads them.
  std::string table() const;
  void plot(OutputFile& file) const;
};

}  // namespace darkfield
