// Greedy ion placement on the host, for what the grid kernel cannot do: cells, water, skewed grids.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/observer.hpp"
#include "field/problem.hpp"
#include "io/maps/grid_axes.hpp"

namespace darkfield {

// Gives the potential of atoms at targets, by the run's law and boundary.
using IonSum =
    std::function<void(const Atoms&, const Targets&, const Exclusions*, std::span<float>)>;

struct IonDistances {
  double solute, ion;
  bool operator==(const IonDistances&) const = default;
};

// What ions keep away from.
struct Obstacles {
  std::vector<Vec3> solute, ions;
};

// Candidate places for ions, each with the potential that an ion would feel there.
class IonSites {
 public:
  virtual ~IonSites() = default;

  // Puts each charge in turn at the free site of lowest energy, and adds its potential for the
  // next. Returns the sites' indices, which are fewer if room runs out. Each call starts afresh.
  virtual std::vector<std::size_t> place(std::span<const int> charges, const Obstacles& obstacles,
                                         IonDistances distances, const Observer& observer) = 0;
  virtual Vec3 position(std::size_t site) const = 0;
};

// The points of any grid. `before` is the potential there, and `after` gets it with the ions'.
std::unique_ptr<IonSites> grid_sites(const Grid& grid, const MapPeriod& period, const IonSum& sum,
                                     std::span<const float> before, std::span<float> after);

// The first atoms of `waters`, which list indices in `atoms`. A site does not feel its own water,
// and an ion there takes that water's potential away. `atoms` and `waters` must outlive the result.
std::unique_ptr<IonSites> water_sites(const Atoms& atoms,
                                      std::span<const std::vector<std::uint32_t>> waters,
                                      const MapPeriod& period, const PairLaw& law,
                                      const IonSum& sum);

}  // namespace darkfield
