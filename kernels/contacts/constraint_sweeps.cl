// The schedule of multicolour Gauss-Seidel; constraint_rows.cl has the arithmetic and the layout. A
// stage is one colour, with a work-item for each bundle, or half of a hub's two-stage reduction.
// sweep_small gives a small domain one work-group, which runs many sweeps in one launch with a
// barrier after each stage. sweep_stage spreads a large domain over the device, at the cost of a
// launch for each stage. No work-group ever waits for another.

enum { PACKS, SUM_PARTS, SET_PARTS };
#define HUB_STRANDS 32

typedef struct {
  uint kind, first, count;
} SweepStage;

typedef struct {
  uint problem, first_stage, stages, first_pack, packs;
} Domain;

typedef struct {
  uint first_part, parts, island;
} Hub;

typedef struct {
  uint ended, keep;
  float momentum;
} Verdict;

#define ROW_ARGUMENTS                                                              \
  global const Pack *restrict packs, global const int2 *restrict links,            \
      global const real *restrict terms, global const uint *restrict normals,      \
      global const uint *restrict columns, global const real *restrict blocks,     \
      global real *impulses, global real *states, global const Hub *restrict hubs, \
      global const real *restrict root_shares, global real *strands
#define ROWS \
  { packs, links, terms, normals, columns, blocks, impulses, states }

INLINE uint items_in(SweepStage stage) {
  return stage.count * (stage.kind == PACKS ? LANES : HUB_STRANDS);
}

INLINE void merge_parts(SweepStage stage, uint item, global const Hub* hubs,
                        global const real* root_shares, global real* strands, global real* states) {
  const uint index = stage.first + item / HUB_STRANDS, strand = item % HUB_STRANDS;
  const Hub hub = hubs[index];
  const uint run = (hub.parts + HUB_STRANDS - 1) / HUB_STRANDS;
  const uint first = hub.first_part + strand * run;
  const uint end = min(first + run, hub.first_part + hub.parts);
  global real* sums = strands + 6 * HUB_STRANDS * (size_t)index;
  real sum[6] = {0, 0, 0, 0, 0, 0};
  if (stage.kind == SUM_PARTS) {
    for (size_t part = first; part < end; ++part) {
#pragma unroll
      for (int k = 0; k < 6; ++k) sum[k] += root_shares[part] * states[6 * part + k];
    }
#pragma unroll
    for (int k = 0; k < 6; ++k) sums[6 * strand + k] = sum[k];
    return;
  }
  for (int other = 0; other < HUB_STRANDS; ++other) {
#pragma unroll
    for (int k = 0; k < 6; ++k) sum[k] += sums[6 * other + k];
  }
  for (size_t part = first; part < end; ++part) {
#pragma unroll
    for (int k = 0; k < 6; ++k) states[6 * part + k] = root_shares[part] * sum[k];
  }
}

// `paces` has each problem's relaxation and residual scale.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void sweep_small(
    ROW_ARGUMENTS, global const Domain* domains, global const SweepStage* stages,
    global const real* paces, uint sweeps) {
  const Rows rows = ROWS;
  const Domain domain = domains[get_group_id(0)];
  const real relaxation = paces[2 * domain.problem];
  const uint turns = relaxation > 0 ? sweeps * domain.stages : 0;
  for (uint turn = 0; turn < turns; ++turn) {
    const SweepStage stage = stages[domain.first_stage + turn % domain.stages];
    for (uint item = get_local_id(0); item < items_in(stage); item += GROUP) {
      if (stage.kind == PACKS) {
        visit_bundle(&rows, stage.first * LANES + item, relaxation, false);
      } else {
        merge_parts(stage, item, hubs, root_shares, strands, states);
      }
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void sweep_stage(ROW_ARGUMENTS,
                                                                           SweepStage stage,
                                                                           real relaxation) {
  const Rows rows = ROWS;
  const uint item = get_global_id(0);
  if (item >= items_in(stage)) return;
  if (stage.kind == PACKS) {
    visit_bundle(&rows, stage.first * LANES + item, relaxation, false);
  } else {
    merge_parts(stage, item, hubs, root_shares, strands, states);
  }
}

// A work-group sums the squared residuals of one span, which is a run of one problem's packs.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void measure_spans(
    ROW_ARGUMENTS, global const uint2* spans, global const real* paces, global real* squares) {
  local real sums[GROUP];
  const Rows rows = ROWS;
  const uint2 span = spans[get_group_id(0)];
  global const real* pace = paces + 2 * packs[span.x].problem;
  const uint items = pace[0] > 0 ? span.y * LANES : 0;
  real sum = 0;
  for (uint item = get_local_id(0); item < items; item += GROUP) {
    sum += visit_bundle(&rows, span.x * LANES + item, pace[1], true);
  }
  sums[get_local_id(0)] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) > 0) return;
  for (int other = 1; other < GROUP; ++other) sum += sums[other];
  squares[get_group_id(0)] = sum;
}

INLINE void carry(Verdict verdict, global real* now, global real* last) {
  const real value = *now;
  if (verdict.momentum != 0) *now = value + verdict.momentum * (value - *last);
  *last = value;
}

// Saves the best impulses and applies momentum. The first `lanes` work-items take one bundle's
// impulses each, and the rest one component of a state.
kernel void conclude(global const Verdict* verdicts, global const Pack* packs, uint lanes,
                     global real* impulses, global real* last_impulses, global real* kept,
                     global const uint* owners, uint parts, global real* states,
                     global real* last_states) {
  const size_t item = get_global_id(0);
  if (item >= lanes) {
    const size_t i = item - lanes;
    if (i / 6 < parts) carry(verdicts[owners[i / 6]], states + i, last_states + i);
    return;
  }
  const Pack pack = packs[item / LANES];
  const Verdict verdict = verdicts[pack.problem];
  if (verdict.ended && !verdict.keep) return;
  for (uint step = 0; step < pack.steps; ++step) {
    const uint slot = (pack.first_step + step) * LANES + item % LANES;
    if (verdict.keep) kept[slot] = impulses[slot];
    carry(verdict, impulses + slot, last_impulses + slot);
  }
}
