// The smooth part of the potential, by multilevel summation on meshes that double in step.
//
// A Gaussian is separable, so it costs three banded products. Each level convolves with one octave
// of Gaussian widths, which keeps every band narrow and the work linear in the nodes. B-splines
// nest exactly, so restriction and prolongation add no error.
#pragma once

#include <array>
#include <vector>

#include "field/coulomb/fast_plan.hpp"
#include "field/coulomb/gaussian_sum.hpp"
#include "field/coulomb/potential_ops.hpp"
#include "field/coulomb/separable.hpp"

namespace darkfield {

class FarField {
 public:
  explicit FarField(Backend& backend);

  // Builds the matrices, unless they are already those of `plan`.
  void set_plan(const FastPlan& plan);
  void forget_plan() { plan_ = {}; }
  // What must be added to this far field to make the whole potential.
  const NearField& near_field() const { return near_; }

  void solve(const CellList& cells);
  void evaluate(const Lattice& targets, Array<float>& out);
  void evaluate(const Array<Particle>& targets, Array<float>& out, Array<float>* electric);

 private:
  struct Level {
    Array<float> charge;
    Array<float> potential;
    NodeRange sources = {};
    NodeRange targets = {};
    std::vector<Separable> gaussians = {};  // from this level's sources to its targets
    Separable restriction = {};             // to this level's sources from the finer level's
    Separable prolongation = {};            // from this level's targets to the finer level's
  };

  void add_level(std::size_t index);
  void add_gaussian(Level& level, const MeshGaussian& kernel, double weight);

  Backend& backend_;
  FastPlan plan_;
  NearField near_;
  BandSet mesh_bands_;
  BandSet slab_bands_;
  std::vector<Level> levels_;  // those past `depth_` are kept to reuse their buffers
  std::size_t depth_ = 0;
  SeparableProduct product_;
};

}  // namespace darkfield
