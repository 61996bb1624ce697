// A map's value at any place.
#pragma once

#include <optional>
#include <span>

#include "io/maps/grid_axes.hpp"

namespace darkfield {

// Trilinear interpolation, across the faces of a periodic map too. The values must outlive it.
class MapSampler {
 public:
  MapSampler(const Grid& grid, std::span<const float> values, const MapPeriod& period = {});

  // Not a number if neither the point nor an image of it lies within the map.
  float operator()(const Vec3& point) const;

  // The largest box of `other`'s points that lies within the map itself, if any does.
  std::optional<Grid> overlap(const Grid& other) const;

 private:
  Vec3 index_of(const Vec3& point) const {
    return times(to_index_, difference(point, grid_.origin));
  }
  template <int Axis>
  double interpolate(const Vec3& index, std::size_t offset) const;

  Grid grid_;
  std::span<const float> values_;
  MapPeriod period_;
  Matrix3 to_index_;
  Size3 strides_;
  // The grid fills space when stacked along this many periods, which are `shifts_` in steps.
  int stacked_axes_ = 0;
  Matrix3 shifts_{};
  Matrix3 to_fractions_{};
};

}  // namespace darkfield
