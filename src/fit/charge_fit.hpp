// The kind of job that fits atoms to a potential.
#pragma once

#include "fit/fit_sections.hpp"
#include "job/job.hpp"

namespace darkfield {

const JobKind& fit_kind();

// A fit's sections, read. Least squares solves it, or the training loop learns it.
struct ChargeFit {
  ChargeFit(const Job& given, Observer& observer);

  // Known once `system` has been read.
  Footprint footprint() const;

  bool by_least_squares;
  std::vector<PlanRow> rows;
  FitJob job;
  FitSystem system;
};

}  // namespace darkfield
