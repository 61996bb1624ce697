// The schedule of every engine: a work-group takes one piece of work, and all its work-items fetch,
// multiply and finish in step. Other work-groups on the compute unit fill the gaps.

void run_product(Operands o, local float* tiles) {
  local int4* const corners = (local int4*)(tiles + CORNERS_AT);
  const Work w = work_at(o, get_group_id(0));
  const Fetcher fetcher = begin_fetch(o, w, corners);
#pragma unroll 1
  for (uint ahead = 0; ahead < STAGES - 1; ++ahead) {
    if (LOCATES_EACH_STEP) barrier(CLK_LOCAL_MEM_FENCE);
    if (w.first_step + ahead < w.end_step)
      fetch_step(o, w, &fetcher, corners, w.first_step + ahead, tiles + ahead * STAGE_FLOATS);
    COMMIT_COPIES();
  }

  float sums[SUMS] = {0.0f};
  uint ready = 0, spent = (STAGES - 1) * STAGE_FLOATS;
  for (uint step = w.first_step + STAGES - 1; step < w.end_step + STAGES - 1; ++step) {
    AWAIT_COPIES(STAGES - 2);
    PUBLISH_COPIES();
    barrier(CLK_LOCAL_MEM_FENCE);
    start_product(tiles + ready, sums);
    if (step < w.end_step) fetch_step(o, w, &fetcher, corners, step, tiles + spent);
    COMMIT_COPIES();
    end_product(tiles + ready, sums);
    spent = ready;
    ready = ready == (STAGES - 1) * STAGE_FLOATS ? 0 : ready + STAGE_FLOATS;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  if (!join_splits(o, w, sums, (local uint*)tiles + WORD_AT)) return;
  for (uint row = 0; row < ROWS && row < w.rows; row += STAGED_ROWS) {
    stage_sums(tiles, sums, row);
    barrier(CLK_LOCAL_MEM_FENCE);
    const Phase none = {0, 0};
    finish_slice(o, w, tiles, row, none);
    // Without this after the last slice too, PoCL runs the epilogue's conditions as its first
    // work-item finds them.
    if (STAGED_ROWS < ROWS || ENGINE == PORTABLE) barrier(CLK_LOCAL_MEM_FENCE);
  }
}
