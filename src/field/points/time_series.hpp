// Each frame's values at the probes, or at the atoms its energy, as one table or plot.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "field/points/frame_rows.hpp"
#include "job/stage.hpp"
#include "molecule/atoms_stage.hpp"

namespace darkfield {

// It keeps nothing unless an output asks for it.
class TimeSeries {
 public:
  using Names = std::function<std::vector<std::string>()>;

  // With `is_usual`, its outputs need no "series:" before their names.
  TimeSeries(const StageSetup& setup, const AtomsValue& source, const Names& names, bool is_usual);

  bool is_wanted() const { return !columns_.empty(); }
  void prepare();
  void add(std::size_t frame, std::span<const double> values);

 private:
  static constexpr std::size_t kLeading = 2;  // the frame's number in the files, and its time

  void write_table(OutputFile& file) const;
  void write_plot(OutputFile& file) const;

  const AtomsValue& source_;
  std::vector<std::string> columns_;
  FrameRows rows_;
};

}  // namespace darkfield
