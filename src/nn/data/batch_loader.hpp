// Makes the next batch while the backend works on this one.
#pragma once

#include "base/read_ahead.hpp"
#include "nn/data/dataset.hpp"

namespace darkfield {

struct LoadedBatch {
  std::vector<Draw> draws;
  InputBatch input;
};

class BatchLoader {
 public:
  // The draws of batch n.
  using Order = std::function<std::vector<Draw>(std::size_t)>;

  BatchLoader(const Dataset& set, std::size_t sample_size, Order order)
      : set_(set), sample_size_(sample_size), order_(std::move(order)) {}

  // Starts on a batch. Files are read by other threads; the rest is quick, and done at once.
  void start(std::size_t index);
  // Valid until the next `take`. A file that cannot be read is an Error.
  const LoadedBatch& take(std::size_t index);

 private:
  const Dataset& set_;
  std::size_t sample_size_;
  Order order_;
  std::optional<std::size_t> started_;
  LoadedBatch current_, next_;
  ReadAhead loading_;
};

}  // namespace darkfield
