// What [coulomb] gives at scattered targets besides the potential: fields, the energy and the
// virial, time series and the shares of residues.
#pragma once

#include <span>
#include <vector>

#include "field/points/residue_shares.hpp"
#include "field/points/time_series.hpp"
#include "field/problem.hpp"
#include "job/accumulators.hpp"

namespace darkfield {

class PointResults {
 public:
  // `field` must have its `values`, and the formats of those must be registered.
  PointResults(const StageSetup& setup, Field& field, bool has_electric);

  // Whether an output is in one of its formats.
  bool is_written() const { return written_ || series_.is_wanted() || shares_.is_wanted(); }
  double bytes() const;
  void prepare();
  // Where the frame's sum goes, and then what is kept of it.
  SumOutputs outputs(std::span<float> values);
  void add(std::size_t frame, const PotentialProblem& problem);
  void finish();
  void report(Report& report) const;

 private:
  std::size_t count() const { return field_.where.targets.count(); }
  std::size_t frame_count() const { return field_.source.frames; }
  void add_formats(Results& results);
  double add_energy();
  void add_probes(std::size_t frame, const PotentialProblem& problem);
  void report_lists(Json& json) const;
  void report_energy(Report& report) const;
  void report_riders(Report& report) const;

  Field& field_;
  bool has_electric_;
  bool written_ = false;
  ProbeColumns columns_;
  TimeSeries series_;
  ResidueShares shares_;

  HostArray<float> electric_, forces_;
  FrameStatistics electric_statistics_, force_statistics_;
  Matrix3 virial_{};  // of the present frame
  Totals virial_mean_{};
  Total energy_mean_;

  // For riders, of the columns.
  std::vector<float> means_, deviations_;
  FrameStatistics statistics_;
};

}  // namespace darkfield
