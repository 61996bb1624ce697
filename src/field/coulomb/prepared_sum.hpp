// A problem with what every backend's sum of it shares, and its answer in float64.
#pragma once

#include "field/coulomb/corrections.hpp"
#include "field/periodic/exact_ewald.hpp"

namespace darkfield {

class PreparedSum {
 public:
  PreparedSum() = default;
  explicit PreparedSum(const PotentialProblem& problem, bool with_field = false) {
    reset(problem, with_field);
  }
  PreparedSum(const PreparedSum&) = delete;
  PreparedSum& operator=(const PreparedSum&) = delete;

  // Keeps the memory of the last problem. The atoms and targets must last until the next call.
  void reset(const PotentialProblem& given, bool with_field);

  // As given, but an open sum takes a skewed grid as scattered points.
  const PotentialProblem& problem() const { return problem_.value(); }
  bool with_field() const { return with_field_; }
  bool in_cell() const { return problem().boundary != Boundary::open; }
  const BinnedAtoms& binned() const { return binned_; }  // in a cell
  const Corrections& corrections() const { return corrections_.value(); }

  // In the units of Costs, for so many of the targets in a cell.
  double ewald_cost(std::size_t targets, double accuracy) const;
  // Comes before calls of `exact` for about so many targets in all. An open sum is always exact to
  // rounding, and one in a cell to this relative `accuracy`.
  void begin_exact(std::size_t targets, double accuracy, const Observer& observer);
  // With the corrections. In a cell it adds the targets' share to `virial`, unless that is null.
  // Several threads may call it at once.
  std::vector<ExactValue> exact(std::span<const std::size_t> targets, const Observer& observer,
                                Matrix3* virial = nullptr) const;

 private:
  std::optional<PotentialProblem> problem_;
  bool with_field_ = false;
  std::vector<Vec3> grid_points_;
  Targets listed_;
  std::optional<Corrections> corrections_;
  BinnedAtoms binned_;
  ExactEwald ewald_;
};

}  // namespace darkfield
