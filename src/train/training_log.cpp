#include "train/training_log.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "picture/line_plot.hpp"

namespace darkfield {

TrainingLog::TrainingLog(std::size_t iterations, std::vector<std::string> metrics)
    : every_(std::max<std::size_t>(iterations / 1000, 1)), metrics_(std::move(metrics)) {}

void TrainingLog::add(std::size_t iteration, double rate, double loss) {
  if (rows_.empty() || rows_.back().validated != 0 || (iteration - 1) % every_ == 0)
    rows_.push_back({});
  Row& row = rows_.back();
  row = {static_cast<double>(iteration), rate, row.loss_sum + loss, row.count + 1, 0, {}};
}

void TrainingLog::add_validation(std::span<const double> values) {
  if (rows_.empty()) return;
  rows_.back().validated = 1;
  std::copy_n(values.begin(), std::min(values.size(), kMostMetrics), rows_.back().metrics.begin());
}

double TrainingLog::recent_loss() const {
  double sum = 0, count = 0;
  for (auto row = rows_.rbegin(); row != rows_.rend() && 50 * count < rows_.back().iteration;
       ++row) {
    sum += row->loss_sum;
    count += row->count;
  }
  return count > 0 ? sum / count : NAN;
}

std::vector<double> TrainingLog::save() const {
  static_assert(sizeof(Row) == 8 * sizeof(double), "checkpoints of version 1 hold rows of eight");
  std::vector<double> saved(rows_.size() * sizeof(Row) / sizeof(double));
  if (!rows_.empty()) std::memcpy(saved.data(), rows_.data(), rows_.size() * sizeof(Row));
  return saved;
}

bool TrainingLog::restore(std::span<const double> saved) {
  if (saved.size_bytes() % sizeof(Row) != 0) return false;
  rows_.resize(saved.size_bytes() / sizeof(Row));
  if (!rows_.empty()) std::memcpy(rows_.data(), saved.data(), saved.size_bytes());
  return true;
}

void TrainingLog::write_csv(OutputFile& file) const {
  std::string text = "iteration,rate,loss";
  for (const std::string& name : metrics_) text += ",valid_" + name;
  for (const Row& row : rows_) {
    text +=
        fmt::format("\n{:.0f},{:.7g},{:.7g}", row.iteration, row.rate, row.loss_sum / row.count);
    for (std::size_t k = 0; k < metrics_.size(); ++k)
      text += row.validated != 0 ? fmt::format(",{:.7g}", row.metrics.at(k)) : ",";
  }
  file.write(text + '\n');
}

void TrainingLog::write_plot(OutputFile& file, const std::string& title) const {
  Series training{"training", {}, {}}, validation{"validation", {}, {}, Series::Style::dots};
  // Average the rows into at most 200 points, to keep the curve legible.
  const std::size_t together = rows_.size() / 200 + 1;
  double sum = 0, count = 0;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const Row& row = rows_[i];
    sum += row.loss_sum;
    count += row.count;
    if ((i + 1) % together == 0 || i + 1 == rows_.size()) {
      training.x.push_back(row.iteration);
      training.y.push_back(std::exchange(sum, 0) / std::exchange(count, 0));
    }
    if (row.validated == 0) continue;
    validation.x.push_back(row.iteration);
    validation.y.push_back(row.metrics[0]);
  }
  const bool spans_decades =
      !rows_.empty() && std::ranges::max(training.y) > 30 * std::ranges::min(training.y);
  LinePlot plot{title, "iteration", "loss", spans_decades, {training}};
  for (std::size_t k = 1; k < metrics_.size() && !rows_.empty() && rows_.back().validated != 0; ++k)
    plot.title +=
        fmt::format("{} {} {:.4g}", k == 1 ? ":" : ",", metrics_[k], rows_.back().metrics.at(k));
  if (!validation.x.empty()) plot.series.push_back(validation);
  write_line_plot(file, plot);
}

}  // namespace darkfield
