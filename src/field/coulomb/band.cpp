#include "field/coulomb/band.hpp"

namespace darkfield {

Band BandSet::lay_out(std::vector<ColumnSpan>& spans, std::size_t columns) {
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

void BandSet::clear() {
  host_weights_.clear();
  host_firsts_.clear();
}

void BandSet::upload() {
  weights_.upload(host_weights_);
  firsts_.upload(host_firsts_);
}

}  // namespace darkfield
