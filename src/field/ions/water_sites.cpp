// Ions in place of waters. One sum gives the potential at every oxygen, and another tabulates the
// lattice potential of a unit charge, by which each exchange then updates the rest.
#include <algorithm>
#include <cmath>

#include "base/point_grid.hpp"
#include "field/ions/blocking.hpp"
#include "field/ions/ion_sites.hpp"

namespace darkfield {
namespace {

// The potential of a unit charge and all its images, in the cell centred on it. The pole is taken
// out within the largest sphere that fits the cell, which leaves a smooth rest to interpolate.
class LatticePotential {
 public:
  LatticePotential(const Cell& cell, const PairLaw& law, const IonSum& sum)
      : edges_(cell.edges), law_(law), reach_(std::ranges::min(cell.heights()) / 2) {
    constexpr double kStepsInReach = 32, kMostPoints = 2e6;
    const double step = std::max(reach_ / kStepsInReach, std::cbrt(cell.volume() / kMostPoints));
    Matrix3 steps;
    for (int a = 0; a < 3; ++a) {
      intervals_[a] = 2 * std::ceil(cell.lengths()[a] / step / 2);
      size_[a] = static_cast<std::size_t>(intervals_[a]) + 1;
      steps[a] = moved({}, edges_[a], 1 / intervals_[a]);
    }
    const Grid grid = grid_of_steps(times(Vec3{-0.5, -0.5, -0.5}, edges_), steps, size_);
    const Vec3 centre = grid.point(grid.count() / 2);
    rest_.resize(grid.count());
    sum({{centre}, {1}, {}, {}}, {grid}, nullptr, rest_);
    for (std::size_t i = 0; i < rest_.size(); ++i)
      rest_[i] -= static_cast<float>(pole(distance_squared(grid.point(i), centre)));
  }

  // A shorter offset in the centred cell is its own nearest image.
  double reach() const { return reach_; }

  // `fractions` are from -1/2 to 1/2.
  double operator()(const Vec3& fractions) const {
    std::size_t first = 0;
    Vec3 t;
    for (int a = 0; a < 3; ++a) {
      const double at = (fractions[a] + 0.5) * intervals_[a];
      const auto below = std::min<std::int64_t>(static_cast<std::int64_t>(at), size_[a] - 2);
      t[a] = at - static_cast<double>(below);
      first = first * size_[a] + below;
    }
    const auto between = [](double a, double b, double share) { return a + (b - a) * share; };
    const auto row = [&](std::size_t at) { return between(rest_[at], rest_[at + 1], t[2]); };
    const auto plane = [&](std::size_t at) { return between(row(at), row(at + size_[2]), t[1]); };
    const Vec3 offset = times(fractions, edges_);
    return between(plane(first), plane(first + size_[1] * size_[2]), t[0]) +
           pole(dot(offset, offset));
  }

 private:
  // The law less the even polynomial that meets 1/r at the reach with two derivatives.
  double pole(double r2) const {
    const double s2 = r2 * per_reach_ * per_reach_;
    if (s2 >= 1) return 0;
    const bool is_bare = law_.smearing == 0 && r2 > kTouchingSquared;
    return (is_bare ? law_.scale / std::sqrt(r2) : law_(r2)) -
           law_.scale * per_reach_ * (15.0 / 8 + s2 * (-5.0 / 4 + s2 * 0.375));
  }

  Matrix3 edges_;
  PairLaw law_;
  double reach_;
  double per_reach_ = 1 / reach_;
  Vec3 intervals_;
  Size3 size_;
  std::vector<float> rest_;
};

// The cell with the shortest edges. A slab's third edge holds any offset between its atoms.
Cell cell_of_offsets(const MapPeriod& period, std::span<const Vec3> atoms) {
  const Cell cell = period.cell();
  if (period.boundary() == Boundary::periodic) return cell.reduced();
  Box heights;
  for (const Vec3& atom : atoms) heights.include(Vec3{dot(atom, cell.edges[2])});
  return Cell::slab(cell.edges[0], cell.edges[1], 2.01 * heights.side(0) + cell.lengths()[0]);
}

// Exact for fractions below 2⁵¹, and much quicker than a call to round.
Vec3 centred(Vec3 fractions) {
  constexpr double kRounder = 0x1.8p52;
  for (double& fraction : fractions) fraction -= (fraction + kRounder) - kRounder;
  return fractions;
}

class WaterSites final : public IonSites {
 public:
  WaterSites(const Atoms& atoms, std::span<const std::vector<std::uint32_t>> waters,
             const MapPeriod& period, const PairLaw& law, const IonSum& sum)
      : atoms_(atoms),
        waters_(waters),
        sum_(sum),
        period_(period),
        cell_(cell_of_offsets(period, atoms.positions)),
        to_fractions_(cell_.reciprocal()),
        lattice_(cell_, law, sum),
        potentials_(waters.size()) {
    if (period.boundary() == Boundary::periodic)
      period_.edges.assign(cell_.edges.begin(), cell_.edges.end());
    Exclusions own;
    for (const std::vector<std::uint32_t>& water : waters) {
      own.set_of.push_back(oxygens_.size());
      own.members.insert(own.members.end(), water.begin(), water.end());
      own.starts.push_back(own.members.size());
      oxygens_.push_back(atoms.positions[water[0]]);
    }
    if (!waters.empty()) sum(atoms, {std::nullopt, oxygens_}, &own, potentials_);
  }

  Vec3 position(std::size_t site) const override { return oxygens_[site]; }

  std::vector<std::size_t> place(std::span<const int> charges, const Obstacles& obstacles,
                                 IonDistances distances, const Observer& observer) override {
    std::vector<Site> free;
    for (std::size_t i = 0; i < oxygens_.size(); ++i)
      free.push_back({times(to_fractions_, oxygens_[i]), potentials_[i], i});
    drop_near(obstacles.solute, distances.solute, free);
    drop_near(obstacles.ions, distances.ion, free);
    // So that time stays linear, many ions among many waters are placed in rounds. Each round has
    // every nth site to choose from, all through the cell, and feels all earlier rounds.
    constexpr std::size_t kMostUpdates = 20'000'000, kSitesInRound = 16'384;
    const std::size_t rounds =
        1 + std::min(free.size() * charges.size() / kMostUpdates, free.size() / kSitesInRound);
    std::vector<std::size_t> sites;
    for (std::size_t round = 0; round < rounds; ++round) {
      std::vector<Site> some;
      for (std::size_t i = round; i < free.size(); i += rounds) some.push_back(free[i]);
      catch_up(sites, charges, distances.ion, some);
      while (sites.size() < charges.size() * (round + 1) / rounds && !some.empty()) {
        observer.check_cancelled();
        const int charge = charges[sites.size()];
        const auto best = std::ranges::min_element(
            some, {}, [charge](const Site& site) { return charge * site.potential; });
        sites.push_back(best->water);
        some.erase(best);
        exchange(sites.back(), charge, distances.ion, some);
      }
    }
    return sites;
  }

 private:
  struct Site {
    Vec3 fractions;
    double potential;
    std::size_t water;
    bool is_blocked = false;
  };

  void drop_near(std::span<const Vec3> points, double distance, std::vector<Site>& free) const {
    if (points.empty() || free.empty() || distance == 0) return;
    // The sites are moved into the cell about the first, which a slab's all fit along its normal.
    const Vec3 middle = free[0].fractions;
    const Grid cell =
        grid_of_steps(times(moved(middle, {1, 1, 1}, -0.5), cell_.edges), cell_.edges, {2, 2, 2});
    const PointGrid images(images_near(points, cell, period_, distance), distance);
#pragma omp parallel for
    for (Site& site : free) {
      const Vec3 inside = moved(middle, centred(difference(site.fractions, middle)), 1);
      site.is_blocked = images.has_near(times(inside, cell_.edges));
    }
    std::erase_if(free, [](const Site& site) { return site.is_blocked; });
  }

  // Does at once what `exchange` would for each of `taken`.
  void catch_up(std::span<const std::size_t> taken, std::span<const int> charges, double distance,
                std::vector<Site>& free) const {
    Atoms changes;
    std::vector<Vec3> ions;
    for (std::size_t i = 0; i < taken.size(); ++i) {
      ions.push_back(oxygens_[taken[i]]);
      for (const std::uint32_t atom : waters_[taken[i]]) {
        changes.positions.push_back(atoms_.positions[atom]);
        changes.charges.push_back((atom == waters_[taken[i]][0] ? charges[i] : 0) -
                                  atoms_.charges[atom]);
      }
    }
    drop_near(ions, distance, free);
    if (taken.empty() || free.empty()) return;
    std::vector<Vec3> places;
    places.reserve(free.size());
    for (const Site& site : free) places.push_back(oxygens_[site.water]);
    std::vector<float> added(free.size());
    sum_(changes, {std::nullopt, places}, nullptr, added);
    for (std::size_t i = 0; i < free.size(); ++i) free[i].potential += added[i];
  }

  void exchange(std::size_t water, int charge, double distance, std::vector<Site>& free) const {
    std::vector<std::pair<Vec3, double>> changes;
    for (const std::uint32_t atom : waters_[water])
      changes.emplace_back(times(to_fractions_, atoms_.positions[atom]), -atoms_.charges[atom]);
    changes[0].second += charge;
    const NearestImage nearest(period_.cell(), period_.boundary());
    constexpr std::size_t kWorthSharing = 2000;
#pragma omp parallel for if (free.size() > kWorthSharing)
    for (Site& site : free) {
      for (const auto& [fractions, change] : changes)
        site.potential += change * lattice_(centred(difference(site.fractions, fractions)));
      Vec3 offset = times(centred(difference(site.fractions, changes[0].first)), cell_.edges);
      if (distance > lattice_.reach()) offset = nearest(offset);
      site.is_blocked = dot(offset, offset) < distance * distance;
    }
    std::erase_if(free, [](const Site& site) { return site.is_blocked; });
  }

  const Atoms& atoms_;
  std::span<const std::vector<std::uint32_t>> waters_;
  IonSum sum_;
  MapPeriod period_;
  Cell cell_;
  Matrix3 to_fractions_;
  LatticePotential lattice_;
  std::vector<Vec3> oxygens_;
  std::vector<float> potentials_;  // before any exchange
};

}  // namespace

std::unique_ptr<IonSites> water_sites(const Atoms& atoms,
                                      std::span<const std::vector<std::uint32_t>> waters,
                                      const MapPeriod& period, const PairLaw& law,
                                      const IonSum& sum) {
  return std::make_unique<WaterSites>(atoms, waters, period, law, sum);
}

}  // namespace darkfield
