// The history of loss and validation, in at most a few thousand rows however long it is.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "base/output_file.hpp"

namespace darkfield {

class TrainingLog {
 public:
  // `metrics` names the validation metrics.
  TrainingLog(std::size_t iterations, std::vector<std::string> metrics);

  // A row holds the mean loss of the iterations since the last.
  void add(std::size_t iteration, double rate, double loss);
  // Ends the row of the last iteration added.
  void add_validation(std::span<const double> values);
  // The mean over the last fiftieth of the run so far. NaN before the first iteration.
  double recent_loss() const;

  // For checkpoints. `restore` returns false if `saved` is not what `save` gives.
  std::vector<double> save() const;
  bool restore(std::span<const double> saved);

  void write_csv(OutputFile& file) const;
  void write_plot(OutputFile& file, const std::string& title) const;

 private:
  static constexpr std::size_t kMostMetrics = 3;
  struct Row {
    double iteration, rate, loss_sum, count, validated;
    std::array<double, kMostMetrics> metrics;
  };

  std::size_t every_;
  std::vector<std::string> metrics_;
  std::vector<Row> rows_;
};

}  // namespace darkfield
