#include "field/points/time_series.hpp"

#include <cmath>
#include <limits>

#include "base/readable.hpp"
#include "field/points/probe_columns.hpp"
#include "io/text/table_row.hpp"
#include "picture/line_plot.hpp"

namespace darkfield {

TimeSeries::TimeSeries(const StageSetup& setup, const AtomsValue& source, const Names& names,
                       bool is_usual)
    : source_(source) {
  setup.accumulators.push_back(&rows_);
  const auto add_format = [&](std::string_view extension, std::string_view table) {
    const auto open = [this, names, is_plot = extension == ".png"](const Output& output) -> Writer {
      constexpr std::size_t kMostCurves = 16;
      if (output.each_frame) return nullptr;
      columns_ = names();
      if (is_plot && columns_.size() > kMostCurves) {
        fail<UsageError>("{}: this plot would have {}, and {} is the most; write a .csv",
                         output.path.string(), counted(columns_.size(), "curve"), kMostCurves);
      }
      return [this, is_plot](OutputFile& file, Scheduler& /*scheduler*/) {
        is_plot ? write_plot(file) : write_table(file);
      };
    };
    setup.results.add({.extensions = extension, .open = open, .table = table});
  };
  for (const std::string_view extension : {".csv", ".png"}) {
    add_format(extension, "series:");
    if (is_usual) add_format(extension, "");
  }
}

void TimeSeries::prepare() {
  if (is_wanted()) rows_.open(source_.frames, kLeading + columns_.size());
}

void TimeSeries::add(std::size_t frame, std::span<const double> values) {
  std::vector<double> row{static_cast<double>(source_.file_frame),
                          source_.time.value_or(std::numeric_limits<double>::quiet_NaN())};
  row.insert(row.end(), values.begin(), values.end());
  rows_.put(frame, row);
}

void TimeSeries::write_table(OutputFile& file) const {
  file.write(csv_line("frame,time", columns_));
  std::vector<double> row(kLeading + columns_.size());
  for (std::size_t frame = 0; frame < source_.frames; ++frame) {
    rows_.get(frame, row);
    // Most files keep the time in float32, whose last digits would only be noise.
    const auto brief = static_cast<float>(row[1]);
    const std::string time =
        brief == row[1] ? fmt::format("{}", brief) : fmt::format("{:.12g}", row[1]);
    file.write(csv_line(fmt::format("{:.0f},{}", row[0], time), std::span(row).subspan(kLeading)));
  }
}

void TimeSeries::write_plot(OutputFile& file) const {
  constexpr std::size_t kMostPoints = 20'000;
  std::vector<double> row(kLeading + columns_.size());
  // Times that are missing, or that start again in a later file, give way to frame numbers.
  bool by_time = true;
  double before = -std::numeric_limits<double>::infinity();
  const std::size_t step = ceil_div(source_.frames, kMostPoints);
  for (std::size_t frame = 0; frame < source_.frames; frame += step) {
    rows_.get(frame, row);
    by_time = by_time && row[1] > before;
    before = row[1];
  }
  const bool is_alone = columns_.size() == 1;
  LinePlot plot{source_.title, by_time ? "time (ps)" : "frame", is_alone ? columns_[0] : ""};
  for (const std::string& name : columns_) {
    plot.series.push_back({is_alone ? "" : name,
                           {},
                           {},
                           source_.frames > 1 ? Series::Style::line : Series::Style::dots});
  }
  for (std::size_t frame = 0; frame < source_.frames; frame += step) {
    rows_.get(frame, row);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      plot.series[i].x.push_back(row[by_time ? 1 : 0]);
      plot.series[i].y.push_back(row[kLeading + i]);
    }
  }
  write_line_plot(file, plot);
}

}  // namespace darkfield
