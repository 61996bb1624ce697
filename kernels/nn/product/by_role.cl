// A schedule for Hopper: one work-group stays on each compute unit, and takes its pieces of work in
// turn. Its warps have a role each, so the copies of one tile, the products of the one before and
// the epilogue of the one before that all overlap. They meet at mbarriers, a pair for each stage
// and a pair for the staged sums. Build options: FETCHERS and FINISHERS, the work-items of those
// roles.

#define BARRIER(n) (ADDRESS(tiles + WORD_AT + 4) + 8 * (n))
#define FULL(stage) BARRIER(2 * (stage))
#define FREE(stage) BARRIER(2 * (stage) + 1)
#define SUMS_STAGE STAGES

// A place in the ring, with the parity of the round.
typedef struct {
  uint stage, parity;
} Turn;

Turn next_turn(Turn turn) {
  const Turn next = {turn.stage + 1, turn.parity}, round = {0, turn.parity ^ 1};
  return next.stage < STAGES ? next : round;
}

void await_at(uint barrier, uint parity) {
  const Phase phase = {barrier, parity};
  await(phase);
}

// For a whole warp, once each of its lanes is done.
void arrive(uint barrier) {
  asm volatile("bar.warp.sync -1;" ::: "memory");
  if (ITEM % 32 == 0) asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(barrier) : "memory");
}

#define FOR_MY_WORK(index) \
  for (uint index = get_group_id(0); index < o.p.pieces; index += get_num_groups(0))

// A fresh barrier counts the phase before its first as ended, so waits for room start at parity 1.
void fetch_all(Operands o, local float* tiles) {
  local int4* const corners = (local int4*)(tiles + CORNERS_AT);
  Turn turn = {0, 1};
  FOR_MY_WORK(index) {
    const Work w = work_at(o, index);
    if (SHARES_CORNERS) SYNC_FETCHERS();
    const Fetcher fetcher = begin_fetch(o, w, corners);
#pragma unroll 1
    for (uint step = w.first_step; step < w.end_step; ++step, turn = next_turn(turn)) {
      if (LOCATES_EACH_STEP) SYNC_FETCHERS();
      await_at(FREE(turn.stage), turn.parity);
      fetch_step(o, w, &fetcher, corners, step, tiles + turn.stage * STAGE_FLOATS);
      if (GATHERS) PUBLISH_COPIES();
      asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(FULL(turn.stage))
                   : "memory");
    }
  }
  asm volatile("cp.async.wait_all;" ::: "memory");
}

void multiply_all(Operands o, local float* tiles) {
  local uint* const word = (local uint*)tiles + WORD_AT;
  Turn turn = {0, 0};
  uint parity = 1;
  FOR_MY_WORK(index) {
    const Work w = work_at(o, index);
    float sums[SUMS] = {0.0f};
#pragma unroll 1
    for (uint step = w.first_step; step < w.end_step; ++step, turn = next_turn(turn)) {
      await_at(FULL(turn.stage), turn.parity);
      PUBLISH_COPIES();
      start_product(tiles + turn.stage * STAGE_FLOATS, sums);
      end_product(tiles + turn.stage * STAGE_FLOATS, sums);
      arrive(FREE(turn.stage));
    }
    const bool whole = join_splits(o, w, sums, word);
    await_at(FREE(SUMS_STAGE), parity);
    if (whole) stage_sums(tiles + STAGES * STAGE_FLOATS, sums, 0);
    if (ITEM == 0) word[1] = whole;
    arrive(FULL(SUMS_STAGE));
    parity ^= 1;
  }
}

void finish_all(Operands o, local float* tiles) {
  Phase staged = {FULL(SUMS_STAGE), 0};
  FOR_MY_WORK(index) {
    const Work w = work_at(o, index);
    if (w.is_part) await(staged);
    if (!w.is_part || ((local uint*)tiles)[WORD_AT + 1])
      finish_slice(o, w, tiles + STAGES * STAGE_FLOATS, 0, staged);
    await(staged);
    arrive(FREE(SUMS_STAGE));
    staged.parity ^= 1;
  }
}

void run_product(Operands o, local float* tiles) {
  if (ITEM < 2 * STAGES + 2) {
    const uint count = ITEM < 2 * STAGES ? (ITEM % 2 == 0 ? FETCHERS : MULTIPLIERS / 32)
                                         : (ITEM % 2 == 0 ? MULTIPLIERS : FINISHERS) / 32;
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(BARRIER(ITEM)), "r"(count) : "memory");
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint first = uniform(ITEM);
  if (first < MULTIPLIERS)
    multiply_all(o, tiles);
  else if (first < MULTIPLIERS + FETCHERS)
    fetch_all(o, tiles);
  else
    finish_all(o, tiles);
}
