// The least-squares optimizer: one pass over the conformers, then each stage in turn.
#pragma once

#include "fit/system.hpp"

namespace darkfield {

struct FittedCharges {
  std::vector<double> charges;
  std::vector<Vec3> positions;  // if the fit moved them
  std::vector<AtomGroup> sums;  // that were constrained
  double relative_error = 0;
  double loss = 0;  // its square, plus the restraint on the same scale
  std::size_t stages = 1;
  std::size_t iterations = 0;
  bool converged = true;
  bool total_inferred = false;  // as the whole number nearest to what the potential shows
};

// Throws the Error of any contradiction that is known before fitting.
void check_constraints(const FitSystem& system);

FittedCharges fit_in_stages(FitSystem& system, Observer& observer);

}  // namespace darkfield
