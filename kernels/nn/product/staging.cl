// Passes a work-group's sums through local memory, so that an epilogue takes whole runs of a row
// whichever engine made them. Needs pipeline.cl and an engine. The sums go in slices of STAGED_ROWS
// where the tiles' memory cannot hold them all.

#define STAGED_PITCH (WIDTH == 8 ? (COLUMNS * 9 / 8 + 7) / 16 * 16 + 8 : COLUMNS + 8)
#define HOLDS(rows) (BY_ROLE || (rows)*STAGED_PITCH <= STAGES * STAGE_FLOATS)
#define STAGED_ROWS \
  (HOLDS(ROWS) ? ROWS : HOLDS(ROWS / 2) ? ROWS / 2 : HOLDS(ROWS / 4) ? ROWS / 4 : 16)

// A work-item of an epilogue keeps to WIDTH columns, and strides over the rows.
#define OUT_ACROSS (COLUMNS / WIDTH < FINISHERS ? COLUMNS / WIDTH : FINISHERS)
#define OUT_DOWN (FINISHERS / OUT_ACROSS)
#define FOR_MY_COLUMNS(column) \
  for (uint column = FINISHER % OUT_ACROSS * WIDTH; column < COLUMNS; column += OUT_ACROSS * WIDTH)

// A gap after every four runs of eight avoids bank conflicts as those are read.
uint staged_at(uint row, uint column) {
  return row * STAGED_PITCH + (WIDTH == 8 ? column + column / 32 * 4 : column);
}

void stage_sums(local float* staged, const float* sums, uint first_row) {
  const uint corner = staged_at(row_of(0) - first_row, column_of(0));
#pragma unroll
  for (int n = 0; n < SUMS; n += RUN) {
    if (STAGED_ROWS < ROWS && row_of(n) - first_row >= STAGED_ROWS) continue;
    local float* to =
        staged + (corner + staged_at(row_of(n) - row_of(0), column_of(n) - column_of(0)));
#if RUN == 2
    *(local float2*)to = (float2)(sums[n], sums[n + 1]);
#else
    *to = sums[n];
#endif
  }
}

Lanes staged_sums(local const float* staged, uint row, uint column) {
  local const float* from = staged + staged_at(row, column);
#if WIDTH == 8
  return (float8)(*(local const float4*)from, *(local const float4*)(from + 4));
#else
  return *(local const Lanes*)from;
#endif
}
