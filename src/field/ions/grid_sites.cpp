// Ions on grid points. One point's potential at another depends only on the difference of their
// indices, so one sum gives a table of them all, and each ion adds a shifted copy of it.
#include <algorithm>
#include <cmath>

#include "base/memory.hpp"
#include "base/readable.hpp"
#include "base/threads.hpp"
#include "field/ions/blocking.hpp"
#include "field/ions/ion_sites.hpp"

namespace darkfield {
namespace {

class GridSites final : public IonSites {
 public:
  GridSites(const Grid& grid, const MapPeriod& period, const IonSum& sum,
            std::span<const float> before, std::span<float> after)
      : grid_(grid), period_(period), before_(before), after_(after), offsets_(grid) {
    // Along an axis that spans a period the offsets wrap round; along others they have both signs.
    const NearestImage nearest(period.edges.empty() ? Cell{} : period.cell(), period.boundary());
    offsets_.origin = {};
    for (int a = 0; a < 3; ++a) {
      const Vec3 span = moved({}, grid.step(a), double(grid.size[a]));
      if (length_of(nearest(span)) < 1e-6) continue;
      zero_[a] = grid.size[a] - 1;
      offsets_.size[a] += zero_[a];
      offsets_.origin = moved(offsets_.origin, grid.step(a), -double(zero_[a]));
    }
    require_memory(double(offsets_.count()) * sizeof(float),
                   fmt::format("an ion's potential at {} points", readable_size(offsets_.size)));
    unit_.reset(offsets_.count());
    sum({{offsets_.point(zero_)}, {1}, {}, {}}, {offsets_}, nullptr, unit_);
  }

  Vec3 position(std::size_t site) const override { return grid_.point(site); }

  std::vector<std::size_t> place(std::span<const int> charges, const Obstacles& obstacles,
                                 IonDistances distances, const Observer& observer) override {
    std::ranges::copy(before_, after_.begin());
    std::vector<std::uint8_t> blocked(grid_.count());
    const double radius = exclusion_radius(grid_, distances.ion);
    block_near(obstacles.solute, grid_, period_, distances.solute, blocked);
    block_near(obstacles.ions, grid_, period_, radius, blocked);
    std::vector<std::size_t> sites;
    for (const int charge : charges) {
      observer.check_cancelled();
      const std::size_t site = lowest(charge > 0 ? 1 : -1, blocked);
      if (site == grid_.count()) break;
      sites.push_back(site);
      add(site, static_cast<float>(charge));
      block_near(std::vector<Vec3>{position(site)}, grid_, period_, radius, blocked);
    }
    return sites;
  }

 private:
  // The first of the free points where `sign` times the potential is least, or else their count.
  std::size_t lowest(float sign, std::span<const std::uint8_t> blocked) const {
    const std::size_t plane = grid_.size[1] * grid_.size[2];
    std::vector<std::pair<float, std::size_t>> found(grid_.size[0]);
    parallel_for(found.size(), [&](std::size_t i) {
      std::pair<float, std::size_t> best(INFINITY, grid_.count());
      for (std::size_t at = i * plane; at < (i + 1) * plane; ++at) {
        if (sign * after_[at] < best.first && blocked[at] == 0) best = {sign * after_[at], at};
      }
      found[i] = best;
    });
    return std::ranges::min(found).second;
  }

  void add(std::size_t site, float charge) {
    const Size3 ion = unflatten(site, grid_.size);
    const auto offset = [&](int a, std::size_t index) {
      return (index + zero_[a] + offsets_.size[a] - ion[a]) % offsets_.size[a];
    };
    const std::size_t length = grid_.size[2], first = offset(2, 0);
    const std::size_t before_wrap = std::min(length, offsets_.size[2] - first);
    parallel_for(grid_.size[0], [&](std::size_t i) {
      for (std::size_t j = 0; j < grid_.size[1]; ++j) {
        float* row = &after_[flatten({i, j, 0}, grid_.size)];
        const float* unit = &unit_[flatten({offset(0, i), offset(1, j), 0}, offsets_.size)];
#pragma omp simd
        for (std::size_t k = 0; k < before_wrap; ++k) row[k] += charge * unit[first + k];
#pragma omp simd
        for (std::size_t k = before_wrap; k < length; ++k) row[k] += charge * unit[k - before_wrap];
      }
    });
  }

  Grid grid_;
  MapPeriod period_;
  std::span<const float> before_;
  std::span<float> after_;
  Grid offsets_;
  Size3 zero_{};           // the index of no offset
  HostArray<float> unit_;  // a unit charge's potential at each offset
};

}  // namespace

std::unique_ptr<IonSites> grid_sites(const Grid& grid, const MapPeriod& period, const IonSum& sum,
                                     std::span<const float> before, std::span<float> after) {
  return std::make_unique<GridSites>(grid, period, sum, before, after);
}

}  // namespace darkfield
