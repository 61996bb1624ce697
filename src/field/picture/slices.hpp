// Three slices through a map, side by side, with axes and the outline of the molecule.
#pragma once

#include <span>
#include <vector>

#include "io/maps/grid_axes.hpp"
#include "molecule/surface.hpp"
#include "picture/colour_scale.hpp"

namespace darkfield {

// `centre`, or the atom nearest to it if it lies in solvent, as between two molecules.
Vec3 slicing_point(std::span<const Vec3> atoms, const Vec3& centre);

class Slices {
 public:
  // Takes planes across x, y and z near `through`, to fill `area`, labels included. A map of a
  // whole cell is shown about that point. `surface` may be null.
  Slices(const Grid& map, std::span<const float> values, const MapPeriod& period,
         const Surface* surface, const Vec3& through, const Rect& area);

  // The values to choose a scale by: those outside the molecule, away from the spikes at atoms,
  // unless there are hardly any.
  std::vector<float> typical_values() const;

  // Whether there is an outline to draw.
  bool cut_molecule() const;

  // Marks those of `ions` that touch a slice.
  void draw(Canvas& canvas, const ColourScale& scale, std::span<const Vec3> ions) const;

  struct Panel {
    int across, up, through;  // axes
    Rect rect;
    double scale = 1;              // pixels per Å
    Vec3 centre{};                 // seen at the centre of `rect`
    std::vector<float> values;     // not a number outside the map
    std::vector<float> distances;  // to the surface, negative inside
  };

 private:
  std::vector<Panel> panels_;
};

}  // namespace darkfield
