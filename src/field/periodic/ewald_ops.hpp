// The operators behind particle-mesh Ewald. Each backend has all of them.
#pragma once

#include "device/backend.hpp"
#include "device/ranks.hpp"
#include "field/periodic/mesh_plan.hpp"

namespace darkfield {

struct SiteList {
  explicit SiteList(Allocator& allocator) : sites(allocator), order(allocator) {}

  Array<Site> sites;           // with SortedSites' padding
  Array<std::uint32_t> order;  // where each one's results go
};

struct Sources : SiteList {
  explicit Sources(Allocator& allocator) : SiteList(allocator), starts(allocator) {}

  Array<std::uint32_t> starts;
  Bins bins;
  std::size_t count = 0;
  double largest_charge = 0;
};

// The atoms that each atom does not feel, where they are a device's to leave out.
struct ExcludedAtoms {
  explicit ExcludedAtoms(Allocator& allocator) : ranges(allocator), members(allocator) {}

  Array<std::array<std::uint32_t, 2>> ranges;  // of `members`, for each atom
  Array<std::uint32_t> members;
  // NearestImage's neighbours in the local axes. kernels/field/ewald_sites.cl repeats this layout.
  std::array<Float3, 13> neighbours{};
  PairLaw law;
};

// An atom in step n of an edge has the nodes from n up to n + width.
struct EwaldMesh {
  explicit EwaldMesh(Allocator& allocator) : window(allocator), values(allocator) {}

  Size3 steps{}, nodes{};
  int width = 0;
  Array<float> window;  // MeshWindow's powers
  Array<float> values;
};

// A slab of a grid. kernels/field/ewald_grid.cl repeats this layout.
struct CellLattice {
  // Point (i, j, k) lies at origin + i steps[0] + j steps[1] + k steps[2], in 2^-64 of each edge.
  using Fine = std::array<std::uint64_t, 4>;
  Fine origin{};
  std::array<Fine, 3> steps{};
  Bins::Rows local_steps{};  // in Å along the local axes
  std::array<std::int32_t, 4> size{};

  Size3 sizes() const { return {std::size_t(size[0]), std::size_t(size[1]), std::size_t(size[2])}; }
  // At twice the indices, so that a tile's centre has some.
  Fractions at_halves(const Size3& halves) const {
    Fractions at;
    for (int a = 0; a < 3; ++a) {
      std::uint64_t fine = origin[a] + (std::uint64_t{1} << 31);
      for (int b = 0; b < 3; ++b)
        fine += halves[b] * static_cast<std::uint64_t>(static_cast<std::int64_t>(steps[b][a]) / 2);
      at[a] = fine >> 32;
    }
    return at;
  }
};

// Modes along one edge, [outer][mode][row][point], whose waves are to start further along that edge
// for each row and point. The fractions are in units of 2^-64. kernels/field/ewald_modes.cl repeats
// this layout.
struct PhaseShift {
  std::uint64_t per_row, per_point;
  std::uint32_t outer, orders, rows, points;
};

// Outputs are sized by the caller, except for `virials`. Those get partial sums of a Symmetric,
// six numbers each, for the host to add.
class EwaldOps {
 public:
  static std::unique_ptr<EwaldOps> on_cpu(Backend& backend);
  static std::unique_ptr<EwaldOps> on_opencl(opencl::Device& device);
  virtual ~EwaldOps() = default;

  virtual void spread(const Sources& sources, EwaldMesh& mesh) = 0;
  // As apply_influence.
  virtual void weigh(const Influence& influence, Array<float>& modes, Array<float>& virials) = 0;
  virtual void shift_phases(const PhaseShift& shift, Array<float>& modes) = 0;

  // The mesh's potential plus the near field, which may be null, at a range of sorted targets. With
  // `electric` it gives the field too, and each target's charge times its neighbours' field times
  // their offset in `virials`. `excluded` is null unless a device's targets are the sources.
  virtual void at_sites(const Sources& sources, const EwaldMesh& mesh, const NearField* near,
                        const ExcludedAtoms* excluded, const SiteList& targets, Range range,
                        Array<float>& values, Array<float>* electric, Array<float>& virials) = 0;

  // Adds the near field, unless null, to `values`; or with a `mesh`, to that mesh's potential.
  virtual void on_lattice(const Sources& sources, const EwaldMesh* mesh, const NearField* near,
                          const CellLattice& lattice, Array<float>& values) = 0;
};

}  // namespace darkfield
