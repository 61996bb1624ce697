// Where a batch of coloured problems lies in a backend's memory, and who sweeps what.
// kernels/contacts/constraint_rows.cl and constraint_sweeps.cl have the same structures.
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

// Work whose items may run at once. A hub is merged in two stages: each of kHubStrands items sums a
// run of its parts, then each adds up those sums in order and sets its parts from the total.
struct SweepStage {
  enum class Kind : std::uint32_t { packs, sum_parts, set_parts };
  Kind kind;
  std::uint32_t first, count;  // packs or hubs
};

inline constexpr std::size_t kHubStrands = 32;

// Whole islands of one problem, so it can take many sweeps without waiting for any other.
struct Domain {
  std::uint32_t problem;
  std::uint32_t first_stage, stages;
  std::uint32_t first_pack, packs;
};

struct SweepShape {
  std::size_t lanes;
  std::size_t domain_rows;  // small islands are gathered into domains of about this size
  std::size_t shared_rows;  // an island above this is shared out, a stage at a time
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

}  // namespace darkfield
