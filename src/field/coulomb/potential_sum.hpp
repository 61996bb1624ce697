// The potential of a set of atoms on one backend, a piece of the targets at a time.
#pragma once

#include <optional>

#include "device/task.hpp"
#include "field/coulomb/far_field.hpp"

namespace darkfield {

enum class Method { automatic, direct, fast };

// The plan to follow, or nothing for the direct sum.
std::optional<CostedPlan> choose_plan(const PotentialProblem& problem, Method method,
                                      std::size_t grade, const BackendInfo& backend);

class PotentialSum {
 public:
  explicit PotentialSum(Backend& backend);

  // Uploads the atoms; with a plan, also enqueues the mesh solve. The problem's targets must stay
  // valid until the next call.
  void load(const PotentialProblem& problem, const std::optional<CostedPlan>& plan);
  // Other targets, within the box that the plan was made for.
  void turn_to(const Targets& targets) { targets_ = &targets; }
  // Makes the next `load` build its matrices anew, as the first does.
  void forget_plan() { far_.forget_plan(); }
  // How many of the targets `remaining` to evaluate at once.
  std::size_t piece(Range remaining) const;
  // The values stay on the backend, and last until the next call. So does the field, which only
  // scattered targets have.
  const Array<float>& evaluate(Range piece, const Tick& tick, bool with_field = false);
  // At points that are on the backend already, within the box that the plan was made for.
  void evaluate(const Array<Particle>& points, const Tick& tick, Array<float>& values);
  const Array<float>& electric() const { return electric_; }

 private:
  void at_points(const Array<Particle>& points, const Tick& tick, Array<float>& values,
                 Array<float>* electric);
  void launch_by_atoms(double targets, const Tick& tick,
                       const std::function<void(Range)>& launch) const;

  Backend& backend_;
  const Targets* targets_ = nullptr;
  PairLaw law_;
  bool fast_ = false;
  double cost_per_target_ = 0;
  HostArray<Particle> packed_;
  CellSorter sorter_;
  CellList cells_;  // the direct sum uses its atoms alone, unsorted
  FarField far_;
  Array<Particle> points_;
  Array<float> values_, electric_;
};

}  // namespace darkfield
