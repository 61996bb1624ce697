// The memory layout and schedule of a batch of coloured problems.
// kernels/contacts/constraint_rows.cl and constraint_sweeps.cl mirror these structures.
//
// A pack holds bundles of one colour side by side, one in each lane, so that SIMD lanes or
// work-items read neighbouring addresses. Step k of a pack is the k-th row of each of its bundles.
// A row's slot, which indexes the impulses, is its step times the lanes plus its lane.
#pragma once

#include <span>
#include <vector>

#include "contacts/solver/colouring.hpp"
#include "device/task.hpp"

namespace darkfield {

struct Pack {
  std::uint32_t first_step, steps;
  std::uint32_t first_term;  // in units of the lanes
  std::uint32_t problem;
  ConstraintForm form;
  // If 0, each friction row's normal is the last plain row before it in its lane.
  std::uint32_t looks_up_normals;
};

// Work whose items may run in parallel. A hub is merged by a two-stage reduction: each of
// kHubStrands items sums a run of its parts, then each adds those sums in order and sets its parts
// from the total.
struct SweepStage {
  enum class Kind : std::uint32_t { packs, sum_parts, set_parts };
  Kind kind;
  std::uint32_t first, count;  // packs or hubs
};

inline constexpr std::size_t kHubStrands = 32;

// Whole islands of one problem, which can take many sweeps without synchronising with other
// domains.
struct Domain {
  std::uint32_t problem;
  std::uint32_t first_stage, stages;
  std::uint32_t first_pack, packs;
};

struct SweepShape {
  std::size_t lanes;
  std::size_t domain_rows;  // small islands are gathered into domains of about this size
  std::size_t shared_rows;  // an island above this is spread over all workers, stage by stage
};

using ProblemBatch = std::span<const ConstraintProblem* const>;

// The problems must outlive it.
struct SweepPlan {
  SweepPlan(ProblemBatch batch, const SweepShape& shape);

  struct Member {
    const ConstraintProblem* problem;
    std::vector<std::uint32_t> slots;  // of its rows
    std::size_t colours;
    Range slot_range, part_range;
  };

  std::size_t lanes;
  std::vector<Member> members;
  std::vector<Domain> small;   // each for one thread or work-group
  std::vector<Domain> shared;  // each for all of them
  std::vector<SweepStage> stages;
  std::vector<Pack> packs;
  std::vector<Hub> hubs;
  std::vector<BodyPart> parts;
  // For each lane of each pack, its two parts, or the start and end of its blocks of the matrix.
  std::vector<std::array<std::int32_t, 2>> links;
  std::vector<std::uint32_t> columns;  // for each block, the slot of its column's normal
  std::vector<std::int32_t> rows;      // in each slot; kNoRow in padding
  std::vector<std::uint32_t> normals;  // the slot of each slot's normal, if any pack looks them up
  std::size_t terms = 0;               // in units of the lanes
  std::size_t longest_small = 0;       // the most rows and blocks in a small domain
};

// The coefficients that a sweep reads, in a plan's layout. `Real` is float or double.
//
// A row's Jacobian is stored whitened, G = J Rᵀ (see Body::root), and a part's state is the sum of
// Gᵀ r. The row's velocity is then G times the states, plus its free velocity. So the same 12
// numbers both read and update the bodies, where J and M⁻¹Jᵀ would be 24.
//
// Each step of a pack has these terms, and each term one number a lane.
namespace term {
inline constexpr std::size_t kFreeVelocity = 0;
inline constexpr std::size_t kJacobian = 5;  // 12 of them; a matrix has none

// Of a bounded row. A friction row has a kLo of +infinity, and its coefficient in kHi.
inline constexpr std::size_t kInverseDiagonal = 1, kCfm = 2, kLo = 3, kHi = 4;

// Of a contact whose diagonal block is W. In its first step: μ, 1/W_nn, and the reciprocal of the
// larger eigenvalue of the tangential part of W.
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

// Turns each problem's impulses `r` into an impulse for each slot and a state of six for each part.
template <class Real>
void fill_start(const SweepPlan& plan, std::span<const std::vector<double>> r, Real* impulses,
                Real* states);

}  // namespace darkfield
