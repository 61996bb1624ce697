// Banded matrices, applied along one axis of a 3D array. Smoothing a mesh, moving between meshes
// and interpolating onto a grid are each three of these.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/geometry.hpp"
#include "device/buffer.hpp"

namespace darkfield {

// Rows come in blocks of the set's `block_rows`. A block is dense over `width` columns from its own
// first column, and is stored a column at a time. A width of zero is a matrix of zeros.
struct Band {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t width = 0;
  std::size_t weights_at = 0;
  std::size_t firsts_at = 0;
};

// The columns of one row that may be non-zero, both ends included; they may overhang the matrix.
struct ColumnSpan {
  ColumnSpan(std::int64_t from, std::int64_t to) : first(from), last(to) {}
  std::int64_t first, last;
};

// Banded matrices packed together, to be uploaded in one transfer.
class BandSet {
 public:
  BandSet(Allocator& allocator, std::size_t block_rows)
      : block_rows_(block_rows), weights_(allocator), firsts_(allocator) {}

  // `span(row)` gives a ColumnSpan, and `entry(row, column)` the values inside it.
  template <class Span, class Entry>
  Band add(std::size_t rows, std::size_t columns, const Span& span, const Entry& entry) {
    std::vector<ColumnSpan> spans(rows, {0, 0});
    for (std::size_t row = 0; row < rows; ++row) spans[row] = span(static_cast<std::int64_t>(row));
    const Band band = lay_out(spans, columns);
    for (std::size_t row = 0; row < rows; ++row) {
      const std::size_t block = row / block_rows_;
      const std::int64_t first = host_firsts_[band.firsts_at + block];
      float* values = host_weights_.data() + band.weights_at + block * band.width * block_rows_;
      for (std::int64_t column = spans[row].first; column <= spans[row].last; ++column) {
        values[(column - first) * block_rows_ + row % block_rows_] =
            static_cast<float>(entry(static_cast<std::int64_t>(row), column));
      }
    }
    return band;
  }

  void clear() {
    host_weights_.clear();
    host_firsts_.clear();
  }

  void upload() {
    weights_.upload(host_weights_);
    firsts_.upload(host_firsts_);
  }

  std::size_t block_rows() const { return block_rows_; }
  const Array<float>& weights() const { return weights_; }
  const Array<std::int32_t>& firsts() const { return firsts_; }

 private:
  // Clips `spans` to the matrix, and appends zeroed storage for its blocks.
  Band lay_out(std::vector<ColumnSpan>& spans, std::size_t columns) {
    const auto end = static_cast<std::int64_t>(columns);
    std::vector<ColumnSpan> blocks(ceil_div(spans.size(), block_rows_), {end, -1});
    std::int64_t width = 0;
    for (std::size_t row = 0; row < spans.size(); ++row) {
      ColumnSpan& span = spans[row];
      span = {std::max<std::int64_t>(span.first, 0), std::min(span.last, end - 1)};
      if (span.first > span.last) continue;
      ColumnSpan& block = blocks[row / block_rows_];
      block = {std::min(block.first, span.first), std::max(block.last, span.last)};
      width = std::max(width, block.last - block.first + 1);
    }

    const Band band{spans.size(), columns, static_cast<std::size_t>(width), host_weights_.size(),
                    host_firsts_.size()};
    for (const ColumnSpan& block : blocks) {
      host_firsts_.push_back(static_cast<std::int32_t>(std::min(block.first, end - width)));
    }
    host_weights_.resize(host_weights_.size() + blocks.size() * band.width * block_rows_);
    return band;
  }

  std::size_t block_rows_;
  std::vector<float> host_weights_;
  std::vector<std::int32_t> host_firsts_;
  Array<float> weights_;
  Array<std::int32_t> firsts_;
};

// out[o][r][i] = sum over c of band[r][c] in[o][c][i], added to `out` if `accumulate`.
struct AxisProduct {
  const BandSet& set;
  const Band& band;
  std::size_t outer;
  std::size_t inner;
  bool accumulate;
};

}  // namespace darkfield
