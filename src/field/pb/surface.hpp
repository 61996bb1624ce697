// The exact solvent-excluded surface of a molecule, on a backend.
#pragma once

#include "field/counting_sort.hpp"
#include "field/pb/launch.hpp"
#include "field/pb/layout.hpp"

namespace darkfield::pb {

class ExcludedSurface {
 public:
  explicit ExcludedSurface(Backend& backend);

  // Atoms of no radius take no part.
  void build(const Atoms& atoms, double probe, const Layout& layout);
  // A kernel's SURFACE.
  auto arguments() const {
    return std::tie(shape_, spheres_, cell_starts_, neighbour_starts_, neighbours_, arcs_,
                    arc_starts_, listed_arcs_);
  }

 private:
  void sort_spheres(const Atoms& atoms, const Layout& layout);
  void list_neighbours();
  std::size_t find_arcs();
  void bin_arcs(std::size_t arcs);

  Backend& backend_;
  PrefixSums sum_;
  CountingSort sort_;
  HostArray<float4> unsorted_, sorted_;
  SurfaceShape shape_{};
  Array<float4> spheres_;
  Array<uint> cell_starts_, neighbour_starts_, neighbours_, arc_starts_, listed_arcs_, counts_;
  Array<Arc> arcs_;
};

}  // namespace darkfield::pb
