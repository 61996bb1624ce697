#include "field/coulomb/cell_list.hpp"

#include <cmath>
#include <utility>

#include "base/threads.hpp"

namespace darkfield {

CellLayout plan_cells(const Box& box, double reach, std::size_t atoms) {
  CellLayout layout;
  layout.origin = to_fixed(box.low);
  const Fixed3 high = to_fixed(box.high);
  const double most = 2.0 * static_cast<double>(atoms) + 4096;
  // Thin cells along z cost little, since a search reads a column's cells as one range.
  for (int shift = kFixedBits + static_cast<int>(std::lround(std::log2(0.6 * reach)));; ++shift) {
    layout.shift = {shift, shift, shift - 1};
    Vec3 size;
    for (int a = 0; a < 3; ++a) size[a] = static_cast<double>(layout.cell(a, high[a]) + 1);
    if (size[0] * size[1] * size[2] > most) continue;
    for (int a = 0; a < 3; ++a) layout.size[a] = static_cast<std::int32_t>(size[a]);
    return layout;
  }
}

// Two parallel passes: chunks of atoms are scattered into buckets of consecutive cells, then each
// bucket is sorted on its own.
void CellSorter::sort(const Atoms& atoms, double scale, const CellLayout& layout, CellList& list) {
  constexpr std::size_t kBuckets = 256;
  const std::size_t count = atoms.size(), cells = layout.count();
  const std::size_t runs = count > kWorthThreads ? thread_count() : 1;
  const std::size_t per_run = ceil_div(count, runs);
  int bucket_shift = 0;
  while ((cells - 1) >> bucket_shift >= kBuckets) ++bucket_shift;

  cells_.reset(count);
  by_bucket_.reset(count);
  starts_.reset(cells + 1);
  sorted_.reset(count);
  std::vector<std::array<std::uint32_t, kBuckets>> next(runs);
  parallel_for(runs, [&](std::size_t run) {
    for (std::size_t i = run * per_run; i < std::min(count, (run + 1) * per_run); ++i) {
      const Fixed3 at = to_fixed(atoms.positions[i]);
      cells_[i] =
          (layout.cell(0, at[0]) * layout.size[1] + layout.cell(1, at[1])) * layout.size[2] +
          layout.cell(2, at[2]);
      ++next[run][cells_[i] >> bucket_shift];
    }
  });

  std::array<std::uint32_t, kBuckets + 1> bucket_start{};
  for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
    std::uint32_t at = bucket_start[bucket];
    for (auto& counts : next) at += std::exchange(counts[bucket], at);
    bucket_start[bucket + 1] = at;
  }
  parallel_for(runs, [&](std::size_t run) {
    for (std::size_t i = run * per_run; i < std::min(count, (run + 1) * per_run); ++i) {
      by_bucket_[next[run][cells_[i] >> bucket_shift]++] = i;
    }
  });

#pragma omp parallel for schedule(dynamic) if (runs > 1)
  for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
    const std::size_t first = std::min(cells, bucket << bucket_shift);
    const std::size_t last = std::min(cells, (bucket + 1) << bucket_shift);
    const std::span members(by_bucket_.data() + bucket_start[bucket],
                            by_bucket_.data() + bucket_start[bucket + 1]);
    std::fill(starts_.data() + first, starts_.data() + last, 0);
    for (const std::uint32_t i : members) ++starts_[cells_[i]];
    // Each entry becomes its cell's end, and walks back to the start as the cell fills.
    std::uint32_t end = bucket_start[bucket];
    for (std::size_t cell = first; cell < last; ++cell) starts_[cell] = end += starts_[cell];
    ChargeRounder round;
    for (auto i = members.rbegin(); i != members.rend(); ++i) {
      sorted_[--starts_[cells_[*i]]] = {to_fixed(atoms.positions[*i]),
                                        round(atoms.charges[*i] * scale), 0};
    }
  }
  starts_[cells] = count;

  list.layout = layout;
  list.atoms.upload(sorted_);
  list.starts.upload(starts_);
}

}  // namespace darkfield
