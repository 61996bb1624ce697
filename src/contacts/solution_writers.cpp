#include "contacts/solution_writers.hpp"

#include <algorithm>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "contacts/io/fclib.hpp"
#include "contacts/io/hdf5_file.hpp"
#include "io/npy.hpp"
#include "picture/line_plot.hpp"

namespace darkfield {
namespace {

void write_plot(OutputFile& file, SolutionWriter::Items items, std::span<const PgsResult> results,
                double tolerance) {
  constexpr double kFloor = 1e-17;  // where an error of zero is drawn
  const auto short_name = [&](std::size_t i) { return format_stem(items[i].name); };
  LinePlot plot{items.size() > 1
                    ? counted(items.size(), "problem")
                    : fmt::format("{}, {}", short_name(0), counted(items[0].rows, "row")),
                "sweeps", "error", true};
  double last = 1;
  for (std::size_t i = 0; i < items.size(); ++i) {
    Series& series = plot.series.emplace_back();
    series.label = items.size() > 1 ? short_name(i) : "error";
    if (results[i].history.size() == 1) series.style = Series::Style::dots;
    for (const auto& [sweeps, error] : results[i].history) {
      series.x.push_back(static_cast<double>(sweeps));
      series.y.push_back(std::max(error, kFloor));
    }
    last = std::max(last, series.x.back());
  }
  if (tolerance > 0) {
    plot.series.push_back({"tolerance", {0, last}, {tolerance, tolerance}, Series::Style::dashes});
  }
  write_line_plot(file, plot);
}

}  // namespace

char npy_quantity(const Path& name) {
  const std::string stem = "." + format_stem(name);
  return stem.ends_with(".u") || stem.ends_with(".v") ? stem.back() : 'r';
}

bool suggests_velocities(const Path& name) {
  std::string stem = lower(format_stem(name));
  if (stem.ends_with(".r")) return false;
  std::ranges::replace_if(
      stem, [](char c) { return !is_letter(c) && !is_digit(c); }, ' ');
  return std::ranges::any_of(split(stem, ' '), [](std::string_view word) {
    return word == "u" || word == "v" || word == "vel" || word.starts_with("velocit");
  });
}

std::string_view SolutionWriter::contents() const {
  constexpr std::array kWords{"r, the impulses", "u, the rows' velocities",
                              "v, the bodies' velocities", "/solution", "the error against sweeps"};
  return kWords.at(static_cast<std::size_t>(kind_));
}

SolutionWriter::SolutionWriter(const Path& name, Items items) : items_(items) {
  const std::string extension = format_extension(name);
  if (extension == ".png") {
    kind_ = Kind::plot;
  } else if (extension == ".npy") {
    const char letter = npy_quantity(name);
    for (const ConstraintsValue::Item& item : items) {
      if (letter != 'v' || item.has_velocities) continue;
      fail<UsageError>("{}: {} is a local problem, which has no v", name.string(), item.name);
    }
    kind_ = letter == 'u' ? Kind::u : letter == 'v' ? Kind::v : Kind::r;
  } else {
    if (has_gzip_extension(name))
      fail<UsageError>("{}: this job cannot write HDF5 as .gz", name.string());
    require_hdf5(name);
    if (items.size() > 1) {
      fail<UsageError>("{}: one file cannot hold {}; put %s in its name, for each input's own",
                       name.string(), counted(items.size(), "problem"));
    }
  }
}

void SolutionWriter::write(OutputFile& file, std::span<const PgsResult> results,
                           double tolerance) const {
  if (kind_ == Kind::plot) return write_plot(file, items_, results, tolerance);
  if (kind_ == Kind::fclib) return write_fclib_solution(file, items_[0].fclib, results[0]);
  const auto vector = kind_ == Kind::r   ? &PgsResult::r
                      : kind_ == Kind::u ? &PgsResult::u
                                         : &PgsResult::v;
  std::size_t count = 0;
  for (const PgsResult& result : results) count += (result.*vector).size();
  write_npy_header(file, {&count, 1}, "f8");
  for (const PgsResult& result : results) file.write_array(std::span(result.*vector));
}

}  // namespace darkfield
