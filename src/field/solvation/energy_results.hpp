// The energies of [pb] over the frames: their means, their time series, and each residue's share.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "field/points/residue_rows.hpp"
#include "field/points/time_series.hpp"
#include "field/solvation/energies.hpp"
#include "field/solvation/solute.hpp"

namespace darkfield {

class EnergyResults {
 public:
  using Level = BindingEnergy;

  // The time series ends with the columns `probes`.
  EnergyResults(const StageSetup& setup, const AtomsValue& source, const PbOptions& options,
                const TimeSeries::Names& probes);

  bool has_series() const { return series_.is_wanted(); }
  void prepare();
  // `levels` are those of solve_energies.
  void add(std::size_t frame, const Solute& solute, std::span<const Level> levels,
           std::span<const float> probes);
  void report(Report& report) const;

 private:
  enum Term : std::uint8_t {
    kSolvation,
    kBindingSolvation,
    kBindingCoulomb,
    kBindingTotal,
    kTerms
  };
  enum Sum : std::uint8_t { kAtSpacing, kFiner, kFinest, kSquares, kSums };

  bool has_binding() const { return !options_.binding.empty(); }
  std::size_t terms() const { return has_binding() ? kTerms : 1; }
  double mean(int sum, int term) const;
  double deviation(Term term) const;
  std::array<double, 3> mean_levels(Term term) const;
  Extrapolated at_zero(Term term) const;
  std::vector<std::string> term_names() const;
  std::vector<std::string> series_names() const;
  void add_shares(const Solute& solute, const Level& level);
  void write_shares(OutputFile& file) const;
  void report_solver(Report& report) const;
  void report_extrapolation(Report& report) const;

  const AtomsValue& source_;
  const PbOptions& options_;
  TimeSeries series_;
  std::optional<ResidueRows> rows_;  // if an output asks; the nonlinear equation adds the salt's
  Totals sums_, shares_;
  Total unconverged_, newton_gave_up_;  // frames
  Largest iterations_, newton_steps_, spacing_;
  Grid grid_;  // the solver's, in the last frame taken
};

}  // namespace darkfield
