// Convolution as an implicit GEMM: the rows are output cells, the columns filters, and the depth
// taps by channels. The weights are [group][filter][tap][channel], with each filter padded by zeros
// to 16 bytes. Where there are too few tiles to fill the device, several work-groups split a tile's
// depth. A product of product/pipeline.cl; needs tile_epilogue.cl. Build option: WEIGHTS, their
// storage.

typedef struct {
  Windows in;
  uint in_group, filter_length;  // from one group's input, and one filter, to the next
  Divisor row_tiles, column_tiles, splits;
  uint split_steps, pieces;
  int backwards;  // takes the tiles from the last
  int joins;      // the launch only adds up the parts that an earlier one left
} Problem;

typedef struct {
  Problem p;
  Epilogue e;
  global const float *weights, *in, *bias, *residual;
  global float *out, *resampled;
  global float4* parts;
  global uint* arrivals;
  BatchSums sums;
} Operands;

typedef struct {
  uint tile, split, group, first_row, first_filter, rows, first_step, end_step;
  bool is_part;
} Work;

// Consecutive pieces read the same cells, for cache reuse.
Work work_at(Operands o, uint index) {
  Work w;
  w.tile = o.p.joins ? index : quotient(index, o.p.splits);
  w.split = o.p.joins ? o.p.splits.value : index - w.tile * o.p.splits.value;
  w.is_part = o.p.splits.value > 1;
  const int3 block =
      unflatten_by(o.p.backwards ? quotient(o.p.pieces, o.p.splits) - 1 - w.tile : w.tile,
                   o.p.row_tiles, o.p.column_tiles);
  w.group = block.x;
  w.first_row = block.y * ROWS;
  w.first_filter = block.z * COLUMNS;
  w.rows = o.p.in.cells - w.first_row;
  const uint steps = (o.p.in.depth + DEPTH - 1) / DEPTH;
  w.first_step = min(w.split * o.p.split_steps, steps);
  w.end_step = min(w.first_step + o.p.split_steps, steps);
  return w;
}

#define IN_ACROSS (ROW_FLOATS / UNIT)
#define IN_DOWN (FETCHERS / IN_ACROSS)
#define MY_CELLS (ROWS / IN_DOWN)
#define WEIGHTS_ACROSS (ROW_FLOATS / 4)
#define WEIGHTS_DOWN (FETCHERS / WEIGHTS_ACROSS)
#define MY_FILTERS ((COLUMNS + WEIGHTS_DOWN - 1) / WEIGHTS_DOWN)
// A window is located once, for all its row's fetchers. Small units touch too many to keep.
#define SHARES_CORNERS (!POINTWISE || UNIT < 4)
#define KEEPS_CORNERS (UNIT == 4)
#define LOCATES_EACH_STEP 0
#define GATHERS (UNIT == 1)

typedef struct {
  int4 corners[KEEPS_CORNERS ? MY_CELLS : 1];
  uint filters[MY_FILTERS];  // where each begins among the weights
} Fetcher;

int4 locate(Operands o, Work w, uint row) {
  const int4 corner =
      POINTWISE ? pointwise_corner(o.p.in, w.first_row + row)
                : corner_at(o.p.in, output_in_row(o.p.in, o.e, w.first_row + row), row < w.rows);
  return corner + (int4)(0, 0, 0, w.group * o.p.in_group);
}

Fetcher begin_fetch(Operands o, Work w, local int4* corners) {
  const uint first_channel = w.group * o.e.filters + w.first_filter,
             filters = o.e.filters - w.first_filter;
  prefetch_epilogue(o.e, o.bias, o.residual, w.first_row, o.p.in.cells, first_channel,
                    min(filters, (uint)COLUMNS));
  Fetcher f;
#if SHARES_CORNERS
  for (uint row = FETCHER; row < ROWS; row += FETCHERS) corners[row] = locate(o, w, row);
  SYNC_FETCHERS();
#endif
#pragma unroll
  for (int i = 0; KEEPS_CORNERS && i < MY_CELLS; ++i) {
    const uint row = FETCHER / IN_ACROSS + i * IN_DOWN;
    f.corners[i] = SHARES_CORNERS ? corners[row] : locate(o, w, row);
  }
#pragma unroll
  for (int i = 0; i < MY_FILTERS; ++i)
    f.filters[i] = (first_channel + min(FETCHER / WEIGHTS_ACROSS + i * WEIGHTS_DOWN, filters - 1)) *
                   o.p.filter_length;
  return f;
}

void fetch_step(Operands o, Work w, const Fetcher* f, local int4* corners, uint step,
                local float* to) {
  const uint filter_word = FETCHER % WEIGHTS_ACROSS * 4, k = step * DEPTH + filter_word * PER_FLOAT;
#pragma unroll
  for (int i = 0; i < MY_FILTERS; ++i) {
    if (COLUMNS < WEIGHTS_DOWN && FETCHER / WEIGHTS_ACROSS >= COLUMNS) continue;
    copy_unit(4,
              to + TILE_FLOATS(ROWS) +
                  SLOT(FETCHER / WEIGHTS_ACROSS, i * WEIGHTS_DOWN, filter_word, COLUMNS),
              WEIGHTS, o.weights, (uint2)(f->filters[i] + k), (int2)(k < o.p.filter_length));
  }
  const uint word = FETCHER % IN_ACROSS * UNIT, column = step * DEPTH + word * PER_FLOAT;
  const int4 tap = tap_at(o.p.in, column), next = tap_at(o.p.in, column + 1);
#if !KEEPS_CORNERS
#define CORNER(i) corners[FETCHER / IN_ACROSS + (i)*IN_DOWN]
#else
#define CORNER(i) f->corners[i]
#endif
  COPY_WINDOWS(to, FETCHER / IN_ACROSS, IN_DOWN, word, MY_CELLS, o.p.in, o.in, CORNER, tap, next);
}

// Whether this work-group is the last of its tile to have stored its part. OpenCL 1.2 promises no
// order among work-groups, so the portable engine leaves the parts to a second launch.
bool arrives_last(global uint* arrivals, uint splits, local uint* word) {
#if ENGINE == PORTABLE
  return false;
#else
  SYNC_MULTIPLIERS();
  if (ITEM == 0) {
    uint before;
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"((ulong)arrivals), "r"(splits - 1)
                 : "memory");
    *word = before;
  }
  SYNC_MULTIPLIERS();
  return *word == splits - 1;
#endif
}

// The parts are added in a fixed order, whichever came last.
bool join_splits(Operands o, Work w, float* sums, local uint* word) {
  if (!w.is_part) return true;
  const uint splits = o.p.splits.value;
  global float4* parts = o.parts + w.tile * splits * (SUMS / 4 * MULTIPLIERS) + ITEM;
  if (!o.p.joins) {
#pragma unroll
    for (int n = 0; n < SUMS / 4; ++n)
      parts[(w.split * SUMS / 4 + n) * MULTIPLIERS] = vload4(n, sums);
    if (!arrives_last(o.arrivals + w.tile, splits, word)) return false;
  }
#pragma unroll
  for (int n = 0; n < SUMS; ++n) sums[n] = 0.0f;
#pragma unroll(SUMS <= 32 && ENGINE != PORTABLE ? 2 : 1)
  for (uint split = 0; split < splits; ++split, parts += SUMS / 4 * MULTIPLIERS) {
#pragma unroll
    for (int n = 0; n < SUMS / 4; ++n) vstore4(vload4(n, sums) + parts[n * MULTIPLIERS], n, sums);
  }
  return true;
}

void finish_slice(Operands o, Work w, local float* staged, uint row, Phase phase) {
  Tally tally = {0.0f, 0.0f};
  FOR_MY_COLUMNS(column) {
    if (w.first_filter + column < o.e.filters)
      finish_rows(o.e, o.bias, o.residual, o.out, o.resampled, o.p.in, staged, w.group,
                  w.first_row + row, w.first_filter + column, column, phase, o.sums, &tally);
  }
  if (SUMMING != NO_SUMS) await(phase);
  store_tallies(o.sums, tally, staged, w.first_row / ROWS, w.first_filter, o.e.filters,
                o.e.out.channels, row == 0);
}

void run_product(Operands o, local float* tiles);

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void convolve(
    Problem p, global const float* restrict weights, global const float* in, global float4* parts,
    global uint* arrivals, EPILOGUE_PARAMETERS, global float* resampled, Summed summed,
    global const float* z, global const float* result, global const float* kept,
    global float* partials) {
  DECLARE_TILES;
  const Operands all = {p,
                        e,
                        weights,
                        in,
                        bias,
                        residual,
                        out,
                        resampled,
                        parts,
                        arrivals,
                        {summed, z, result, kept, partials}};
  run_product(all, tiles);
}
