// The numbers that a sweep reads, in the places that a plan gives them. `Real` is float or double.
//
// A row's Jacobian is stored times its bodies' roots, as G, and a part's state is the sum of Gᵀ r.
// The row's velocity is then G times the states, plus its free velocity. So the same 12 numbers
// serve both to read the bodies and to push them, where J and M⁻¹Jᵀ would be 24.
#pragma once

#include <span>
#include <vector>

#include "contacts/solver/sweep_plan.hpp"

namespace darkfield {

// Each step of a pack has these terms, and each term one number a lane.
namespace term {
inline constexpr std::size_t kFreeVelocity = 0;
inline constexpr std::size_t kJacobian = 5;  // 12 of them; a matrix has none

// Of a bounded row. A friction row has a kLo of +infinity, and its coefficient in kHi.
inline constexpr std::size_t kInverseDiagonal = 1, kCfm = 2, kLo = 3, kHi = 4;

// Of a contact whose own block is W. In its first step: μ, 1/W_nn, and one over the larger
// eigenvalue of the tangents' part of W.
inline constexpr std::size_t kMu = 1, kNormalGain = 2, kTangentGain = 3;
// In each tangent's step: its entry of W in the normal's column.
inline constexpr std::size_t kCoupling = 1;
// The inverse of W: in each step its diagonal entry, and in the tangents' steps those to the left.
inline constexpr std::size_t kInverseOwn = 4, kInverseNormal = 2, kInverseTangent = 3;
}  // namespace term

constexpr std::size_t terms_per_row(ConstraintForm form) {
  return term::kJacobian + (form == ConstraintForm::cones_on_matrix ? 0 : 12);
}

// `into` is where the first pack's terms go.
template <class Real>
void fill_terms(const SweepPlan& plan, Range packs, Real* into);

// Nine numbers for each of plan.columns.
template <class Real>
void fill_blocks(const SweepPlan& plan, Real* into);

// From each problem's impulses: one for each slot, and six numbers for each part.
template <class Real>
void fill_start(const SweepPlan& plan, std::span<const std::vector<double>> r, Real* impulses,
                Real* states);

}  // namespace darkfield
