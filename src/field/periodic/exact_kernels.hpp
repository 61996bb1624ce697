// The vector loops of ExactEwald, each on one thread.
//
// A column of bins is narrow beside the waves, so across it a wave is a short Chebyshev series.
// Each atom adds to a few moments times the waves along c, and columns, not atoms, add to all the
// modes.
#pragma once

#include <complex>

#include "field/periodic/splitting.hpp"
#include "field/problem.hpp"

namespace darkfield::cpu {

// The sorted atoms' three fractions, from -1/2 to 1/2, and their scaled charges. Each array has
// SortedSites' padding.
using ExactAtoms = std::array<HostArray<double>, 4>;

// The waves along edge a or b, across one of its `columns`.
struct ColumnWaves {
  ColumnWaves() = default;
  ColumnWaves(std::size_t column_count, std::size_t order_count, std::size_t term_count);

  // [mode][term], for the cosines and then the sines.
  std::vector<double> across(std::size_t column) const;

  std::size_t columns = 0, orders = 0, terms = 0;  // terms are even in number
  std::vector<std::complex<double>> series;        // [order][term], about a column's middle
};

struct ExactWaves {
  Size3 orders{};
  std::size_t joint_terms = 0;         // a column's moments have a lower degree in a and b together
  std::vector<std::uint32_t> lengths;  // for each h and k, how many orders l are in the band
  std::vector<double> modes;           // as apply_influence has them

  // The modes along c, with room for whole vectors.
  std::size_t padded_row() const { return round_up(2 * orders[2], 8); }
};

// For `columns` along b in one slice along a: fills their part of `sorted`, and adds their charge
// to `sums`, [term along a][mode along b][padded mode along c].
void add_slice(const BinnedAtoms& atoms, const std::array<ColumnWaves, 2>& across,
               const ExactWaves& waves, std::size_t slice, Range columns, ExactAtoms& sorted,
               double* sums);

// out[row] += the sum of matrix[row][i] in[i], for `inner` rows of `in`. The rows of `in` and `out`
// have `length` values, a multiple of 8.
void add_product(std::span<const double> matrix, std::size_t inner, const double* in,
                 std::size_t length, double* out);

// The waves plus the near field. `virials`, unless null, gets each point's sum over its neighbours
// of field times offset.
void exact_ewald_at(const BinnedAtoms& atoms, const ExactAtoms& sorted, const Splitting& splitting,
                    const ExactWaves& waves, std::span<const Vec3> points, bool with_field,
                    ExactValue* values, Symmetric* virials);

}  // namespace darkfield::cpu
