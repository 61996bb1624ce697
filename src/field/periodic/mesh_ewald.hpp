// Particle-mesh Ewald on one backend. docs/periodic-method.md describes it.
#pragma once

#include "field/coulomb/backend_sum.hpp"
#include "field/coulomb/separable.hpp"
#include "field/periodic/ewald_ops.hpp"

namespace darkfield {

class MeshEwald final : public BackendSum {
 public:
  explicit MeshEwald(Backend& backend);

  // Uploads the atoms and enqueues the solve. Both arguments must last until the next call.
  void load(const PotentialProblem& problem, const BinnedAtoms& atoms, const MeshPlan& plan);

  std::size_t piece(Range remaining) const override;
  const Array<float>* evaluate(Range piece, const Tick& tick,
                               const std::function<void()>& meanwhile,
                               const SumOutputs& out) override;
  bool is_corrected() const override { return has_excluded_; }

 private:
  void set_mesh(const MeshPlan& plan, const Size3& orders);
  const NearField* near() const { return splitting_.has_near_field() ? &splitting_.near : nullptr; }
  const EwaldMesh& solved_mesh();
  const SiteList& sorted_targets(Range piece);
  bool load_exclusions(Range piece);
  void at_sites(Range piece, const Tick& tick, const std::function<void()>& meanwhile,
                const SumOutputs& out);
  void on_lattice(const Slab& slab);
  void transform_onto(const CellLattice& lattice);
  void add_virials(const Array<float>& virials, double factor, Matrix3& virial) const;

  Backend& backend_;
  const PotentialProblem* problem_ = nullptr;
  const BinnedAtoms* atoms_ = nullptr;
  MeshPlan plan_;
  Size3 orders_{};
  Splitting splitting_;
  double uniform_energy_ = 0;

  Sources sources_;
  EwaldMesh mesh_;
  Array<float> modes_;
  bool mesh_has_potential_ = false;
  SeparableProduct product_;
  BandSet mesh_bands_, lattice_bands_;
  Separable to_modes_, to_mesh_, to_lattice_;
  std::optional<CellLattice> transformed_;  // the lattice of `to_lattice_`

  std::vector<Vec3> grid_points_;
  SortedSites sorter_;
  SiteList targets_;
  ExcludedAtoms excluded_;
  std::uint64_t excluded_serial_ = 0;
  bool has_excluded_ = false;
  Array<float> values_, electric_, wave_virials_, near_virials_;
};

}  // namespace darkfield
