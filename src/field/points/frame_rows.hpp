// A row of numbers for each frame, in a temporary file, so that memory does not grow with frames.
#pragma once

#include <fstream>
#include <span>

#include "job/accumulators.hpp"

namespace darkfield {

// Rows may come in any order, and from any copy of the pipeline.
class FrameRows final : public Accumulator {
 public:
  // Until then, it holds nothing and has no file.
  void open(std::size_t frames, std::size_t width);

  void put(std::size_t frame, std::span<const double> row) { write(frame * row.size(), row); }
  void get(std::size_t frame, std::span<double> row) const { read(frame * row.size(), row); }

  void merge(const Accumulator& copy) override;
  void pool(Ranks& ranks) override;

 private:
  void write(std::size_t first, std::span<const double> values);
  // What was never written is zero, so merging is adding.
  void read(std::size_t first, std::span<double> values) const;
  template <class Change>
  void change_blocks(const Change& change);

  std::size_t size_ = 0;
  mutable std::fstream file_;
};

}  // namespace darkfield
