// A fit as a function for gradient descent: its loss and gradient, on a backend.
#pragma once

#include "field/coulomb/coulomb_backward.hpp"
#include "fit/solver/staged_fit.hpp"

namespace darkfield {

// The parameters are changes from the start, so all are 0 at first: those of the charges, then x, y
// and z in Å for each atom that moves. Charges are projected onto the constraints, which therefore
// hold after any step. The loss is FittedCharges's.
class Descent {
 public:
  // Every conformer stays in memory, at about this much a point.
  static constexpr double kPointBytes = 160;

  Descent(FitSystem& system, Observer& observer);

  std::size_t parameters() const { return learned_charges_ + 3 * movable_.size(); }

  // Returns the loss. `gradient` may be empty.
  double evaluate(Scheduler& scheduler, std::span<const float> values, std::span<float> gradient);
  // The fit at `values`. Refuses charges that are absurd, or miss most of the potential.
  const FittedCharges& result(Scheduler& scheduler, std::span<const float> values);

 private:
  struct Sample {
    Conformer conformer;
    std::size_t first_charge;
    double weight;
  };
  struct Direction {
    std::vector<double> unit;
    double value;  // of unit · charges
  };

  void constrain(Observer& observer);
  void project(std::vector<double>& vector, bool is_change) const;
  void apply(std::span<const float> values);

  const FitSystem& system_;
  PairLaw law_;
  std::vector<Sample> samples_;
  double reference_squares_ = 0;
  double weights_ = 0;  // summed over the points
  std::vector<double> start_;
  std::size_t learned_charges_ = 0;
  std::vector<std::uint32_t> movable_;
  Restraint restraint_;
  std::vector<Direction> fixed_;  // orthonormal

  Potential forward_;
  CoulombBackward backward_;
  FittedCharges fitted_;
};

}  // namespace darkfield
