// The epilogue of a tile of convolution.cl, with the passes that are fused into it.
// Needs batch_sums.cl. Build option: PLACING, one of these.

#define IN_ORDER 0  // row r is cell r of the output and of the residual
#define SAMPLED 1   // the residual has steps or fewer channels, or `resampled` repeats each cell
#define POOLED 2    // `resampled` has the largest of each 2 x 2 (x 2) cells, in adjacent rows
#define PHASED 3    // a row's filters are the channels of several cells: depth to space

#define POOL (1 << AXES)
#define MY_STAGED_ROWS ((STAGED_ROWS + OUT_DOWN - 1) / OUT_DOWN)
// Several rows are loaded at once, to overlap their latencies, as far as registers allow.
#define IS_LIGHT (SUMMING < BY_SUMS && FIRST < ANY && LAST < ANY)
#define MOST_AT_ONCE (ENGINE == PORTABLE ? 1 : IS_LIGHT ? 4 : 2)
#define AT_ONCE \
  (PLACING == POOLED ? POOL : MY_STAGED_ROWS < MOST_AT_ONCE ? MY_STAGED_ROWS : MOST_AT_ONCE)

// If POOLED, the windows count the pools, and one that overhangs an edge has the last cell twice.
int4 output_in_row(Windows w, Epilogue e, uint row) {
  if (PLACING != POOLED) return output_at(w, row);
  const int4 pool = output_at(w, row / POOL);
  const int3 at = 2 * pool.xyz + (int3)(AXES == 3 ? row / 4 % 2 : 0, row / 2 % 2, row % 2);
  return (int4)(min(at, TRIPLE(e.out.size) - 1), pool.w);
}

// Where a work-item's row `i` starts, in a view of the output's shape.
#define CELL_IN(view, i)                                                               \
  (PLACING == IN_ORDER                                                                 \
       ? (view).offset + (first_row + first) * (view).pitch + (i)*apart * (view).pitch \
       : element(view, at[i].w, at[i].xyz))

void finish_rows(EPILOGUE_PARAMETERS, global float* resampled, Windows w, local const float* staged,
                 uint group, uint first_row, uint filter, uint column, Phase phase_of_sums,
                 BatchSums b, Tally* tally) {
  const uint end = min((uint)STAGED_ROWS, w.cells - first_row),
             apart = PLACING == POOLED ? 1 : OUT_DOWN;
  const int3 factor = TRIPLE(e.factor);
  int3 phase = (int3)(0);
  uint filters = e.filters;
  if (PLACING == PHASED) {
    filters /= factor.x * factor.y * factor.z;
    phase = unflatten(filter / filters, factor);
    filter %= filters;
  }
  const uint channel = group * filters + filter,
             out_channel = PLACING == IN_ORDER ? group * e.out_group + filter : channel;
  const Lanes own_bias = bias_at(bias, channel);
  begin_tally(b, channel, tally);

#pragma unroll 1
  for (uint first = FINISHER / OUT_ACROSS * (PLACING == POOLED ? POOL : 1); first < end;
       first += AT_ONCE * OUT_DOWN) {
    int4 at[AT_ONCE];
    bool stored[AT_ONCE];
    Lanes added[AT_ONCE], z[AT_ONCE], result[AT_ONCE], most;
#pragma unroll
    for (int i = 0; i < AT_ONCE; ++i) {
      at[i] = output_in_row(w, e, first_row + first + i * apart);
      if (PLACING == PHASED) at[i].xyz = at[i].xyz * factor + phase;
      stored[i] = PLACING == POOLED ||
                  (first + i * apart < end && (PLACING != PHASED || is_inside(e.out, at[i].xyz)));
      if (SUMMING >= BY_SUMS)
        z[i] = LOAD_IF(stored[i], b.layer.z, b.z, CELL_IN(b.layer.z, i) + channel);
      if (SUMMING == BY_OUTPUT)
        result[i] = LOAD_IF(stored[i], b.layer.out, b.out, CELL_IN(b.layer.out, i) + channel);
      if (!ADDS) continue;
      const bool has_one = stored[i] && (PLACING == IN_ORDER || channel < e.residual.channels);
      const uint index =
          PLACING == IN_ORDER
              ? residual_index(e, first_row + first, channel) + i * apart * e.residual.pitch
              : element(e.residual, at[i].w, at[i].xyz * TRIPLE(e.residual_step)) + channel;
      added[i] = LOAD_IF(has_one, e.residual, residual, index);
    }
    await(phase_of_sums);
#pragma unroll
    for (int i = 0; i < AT_ONCE; ++i) {
      const Lanes sums = staged_sums(staged + staged_at(i * apart, 0), first, column);
      const Lanes values =
          tallied(b, tally, finished(e, sums, own_bias, added[i]), z[i], result[i], stored[i]);
      if (stored[i] && (PLACING == IN_ORDER || e.out.channels > 0))
        STORE(e.out, out, CELL_IN(e.out, i) + out_channel, values);
      if (PLACING == POOLED) most = i == 0 ? values : larger(most, values);
      if (PLACING != SAMPLED || !stored[i] || e.resampled.channels == 0) continue;
      const int3 corner = at[i].xyz * factor;
      FOR_EACH(copy, corner, corner + factor, (int3)(1)) {
        STORE(e.resampled, resampled, element(e.resampled, at[i].w, copy) + channel, values);
      }
    }
    if (PLACING == POOLED)
      STORE(e.resampled, resampled,
            e.resampled.offset + (first_row + first) / POOL * e.resampled.pitch + channel, most);
  }
}

// Starts the epilogue's loads on their way to the cache, a line of 128 bytes at a time.
void prefetch_epilogue(Epilogue e, global const float* bias, global const float* residual,
                       uint first_cell, uint cells, uint channel, uint count) {
  if (BIASED && FETCHER * 32 < count) PREFETCH(bias + channel + FETCHER * 32);
  if (PLACING != IN_ORDER || !ADDS) return;
  const uint per_float = STORAGE_OF(e.residual) == FLOAT32 ? 1 : 2;
  for (uint column = FETCHER / ROWS * 32 * per_float; column < count;
       column += max(FETCHERS / ROWS, 1) * 32 * per_float)
    PREFETCH(residual +
             residual_index(e, min(first_cell + FETCHER % ROWS, cells - 1), channel + column) /
                 per_float);
}
