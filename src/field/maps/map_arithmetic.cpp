#include "field/maps/map_arithmetic.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "base/readable.hpp"
#include "base/threads.hpp"
#include "field/maps/grids.hpp"
#include "field/maps/sampler.hpp"

namespace darkfield {
namespace {

// Nothing if a point of `grid` lies outside the map.
std::optional<HostArray<float>> values_on(const Grid& grid, const MapSampler& map) {
  require_memory(static_cast<double>(grid.count()) * sizeof(float),
                 fmt::format("a map of {} points", readable_size(grid.size)));
  HostArray<float> values(grid.count());
  std::atomic<bool> is_whole = true;
  parallel_for(grid.size[0] * grid.size[1], [&](std::size_t row) {
    const Vec3 start = grid.point(row * grid.size[2]), step = grid.step(2);
    for (std::size_t k = 0; k < grid.size[2] && is_whole; ++k) {
      const float value = values[row * grid.size[2] + k] = map(moved(start, step, double(k)));
      if (std::isnan(value)) is_whole = false;
    }
  });
  if (!is_whole) return std::nullopt;
  return values;
}

// The largest change of an edge, as a share of its length. Infinite unless both have such edges.
double strain_between(const MapPeriod& a, const MapPeriod& b) {
  if (a.edges.empty() || a.edges.size() != b.edges.size()) return Box::kInfinity;
  double strain = 0;
  for (std::size_t i = 0; i < a.edges.size(); ++i)
    strain =
        std::max(strain, length_of(difference(a.edges[i], b.edges[i])) / length_of(a.edges[i]));
  return strain;
}

}  // namespace

std::optional<StoredMap> axis_aligned_map(const StoredMap& map) {
  if (map.period.edges.empty()) return std::nullopt;
  const Grid& old = map.grid;
  // The box lies where it holds the most of the old grid, and a slab's is as thick.
  constexpr std::size_t kSample = 12;
  std::vector<Vec3> points;
  for (std::size_t i = 0; i < kSample * kSample * kSample; ++i) {
    Size3 index = unflatten(i, {kSample, kSample, kSample});
    for (int a = 0; a < 3; ++a) index[a] = index[a] * old.size[a] / kSample;
    points.push_back(old.point(index));
  }
  Grid grid = grid_over_cell(map.period, {old.spacing, {}, 0, true}, points);
  if (map.period.boundary() == Boundary::slab) {
    grid.origin[2] = old.box().low[2];
    grid.size[2] = old.size[2];
  }
  check_grid(grid);
  auto values =
      values_on(grid, MapSampler(old, {map.values.data(), map.values.size()}, map.period));
  if (!values) return std::nullopt;
  StoredMap axis_aligned;
  axis_aligned.grid = grid;
  axis_aligned.values = std::move(*values);
  return axis_aligned;
}

std::optional<std::string> subtract_map(StoredMap& first, const StoredMap& second) {
  // Cells that differ by no more than this are taken for those of one system under pressure.
  constexpr double kSameSystem = 0.05, kSameCell = 1e-6;
  const double strain = strain_between(first.period, second.period);
  const bool by_fractions =
      strain <= (is_same_grid(first.grid, second.grid) ? kSameCell : kSameSystem);
  const Grid theirs =
      by_fractions ? at_same_fractions(second.grid, second.period, first.period) : second.grid;
  std::string pairing = "point by point";
  std::span<const float> taken(second.values.data(), second.values.size());
  std::optional<HostArray<float>> sampled;
  if (!is_same_grid(first.grid, theirs)) {
    const MapSampler sampler(theirs, taken, by_fractions ? first.period : second.period);
    pairing = "the second interpolated onto the first's grid";
    sampled = values_on(first.grid, sampler);
    if (!sampled) {
      const std::optional<Grid> shared = sampler.overlap(first.grid);
      if (!shared) return std::nullopt;
      pairing += fmt::format(", where they overlap: {:.3g}% of its points",
                             100 * double(shared->count()) / double(first.grid.count()));
      first.values =
          values_on(*shared, MapSampler(first.grid, {first.values.data(), first.values.size()}))
              .value();
      first.grid = *shared;
      sampled = values_on(*shared, sampler);
    }
    taken = {sampled.value().data(), first.grid.count()};
  }
  for (std::size_t i = 0; i < taken.size(); ++i) first.values[i] -= taken[i];
  if (!by_fractions) first.period = {};
  if (by_fractions && strain > kSameCell)
    pairing += fmt::format(", at the same fractions of cells {:.2g}% apart", 100 * strain);
  return pairing;
}

}  // namespace darkfield
