// Each residue's share of the values at the probes, as a mean over the frames.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "field/points/probe_columns.hpp"
#include "field/problem.hpp"
#include "job/accumulators.hpp"

namespace darkfield {

// All water is one row, and so are all ions. In a cell, a residue's share is that of its nearest
// image, and a last row has the rest of the lattice sum. It does nothing unless an output asks.
class ResidueShares {
 public:
  ResidueShares(const StageSetup& setup, const Field& field, const ProbeColumns& columns);

  bool is_wanted() const { return !residues_.empty(); }
  double bytes() const {
    return static_cast<double>(names_.size() * columns_.size() * sizeof(double));
  }
  void prepare() { sums_.values.resize(names_.size() * columns_.size()); }
  // `totals` is the row of the frame's whole sum.
  void add(const PotentialProblem& problem, std::span<const double> totals);

 private:
  struct Residue {
    std::size_t begin, end;  // in `order_`
    std::size_t row;
  };
  struct Share {
    double potential = 0;
    Vec3 electric{};
  };

  void plan(const Output& output);
  // `offsets` is scratch space.
  Share share_of(const Residue& residue, const PotentialProblem& problem, std::size_t probe,
                 const NearestImage& nearest, std::vector<Vec3>& offsets) const;
  std::span<double> row(std::size_t index);
  void write(OutputFile& file);

  const Field& field_;
  const ProbeColumns& columns_;
  std::vector<std::uint32_t> order_;  // the atoms, residue by residue
  std::vector<Residue> residues_;
  std::vector<std::string> names_;  // the first cells of each row
  Totals sums_;
};

}  // namespace darkfield
