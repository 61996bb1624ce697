// Convolution as an implicit GEMM: the rows are output cells, the columns filters, and the depth
// taps by channels. The weights are [group][filter][tap][channel], with each filter padded by zeros
// to 16 bytes. Where there are too few tiles to fill the device, several work-groups split a tile's
// depth. Needs the files of product/ and tile_epilogue.cl. Build option: WEIGHTS, their storage.

typedef struct {
  Windows in;
  uint in_group, filter_length;  // from one group's input, and one filter, to the next
  Divisor row_tiles, column_tiles, splits;
  uint split_steps;
  int joins;  // the launch only adds up the parts that an earlier one left
} Problem;

#define IN_ACROSS (ROW_FLOATS / UNIT(GATHERS))
#define IN_DOWN (GROUP / IN_ACROSS)
#define WEIGHTS_ACROSS (ROW_FLOATS / 4)
#define WEIGHTS_DOWN (GROUP / WEIGHTS_ACROSS)

// Gathering touches too many rows to keep their corners in registers.
#if GATHERS
#define CORNERS local const int4* corners
#define CORNER(i) corners[ITEM / IN_ACROSS + (i)*IN_DOWN]
#else
#define CORNERS const int4* corners
#define CORNER(i) corners[i]
#endif

#define MY_FILTERS ((COLUMNS + WEIGHTS_DOWN - 1) / WEIGHTS_DOWN)

int4 locate(Problem p, Epilogue e, uint group, uint row) {
  return corner_at(p.in, output_in_row(p.in, e, row), row < p.in.cells) +
         (int4)(0, 0, 0, group * p.in_group);
}

// `filters` has where the work-item's own begin among the weights.
void fetch_step(local float* to, Problem p, uint depth, global const float* in, CORNERS,
                global const float* weights, const uint* filters) {
  const uint filter_word = ITEM % WEIGHTS_ACROSS * 4, k = depth + filter_word * PER_FLOAT;
#pragma unroll
  for (int i = 0; i < MY_FILTERS; ++i) {
    if (COLUMNS < WEIGHTS_DOWN && ITEM / WEIGHTS_ACROSS >= COLUMNS) continue;
    copy_unit(false,
              to + TILE_FLOATS(ROWS) +
                  SLOT(ITEM / WEIGHTS_ACROSS, i * WEIGHTS_DOWN, filter_word, COLUMNS),
              WEIGHTS, weights, (uint2)(filters[i] + k), (int2)(k < p.filter_length));
  }
  const uint word = ITEM % IN_ACROSS * UNIT(GATHERS);
  const int4 tap = tap_at(p.in, depth + word * PER_FLOAT),
             next = tap_at(p.in, depth + word * PER_FLOAT + 1);
  COPY_WINDOWS(to, ITEM / IN_ACROSS, IN_DOWN, word, ROWS / IN_DOWN, p.in, in, CORNER, tap, next);
}

// Whether this work-group is the last of its tile to have stored its part. OpenCL 1.2 promises no
// order among work-groups, so the portable engine leaves the parts to a second launch.
bool arrives_last(global uint* arrivals, uint splits, local uint* shared) {
#if ENGINE == PORTABLE
  return false;
#else
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (ITEM == 0) {
    uint before;
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"((ulong)arrivals), "r"(splits - 1)
                 : "memory");
    *shared = before;
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  const bool last = *shared == splits - 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  return last;
#endif
}

// The parts are added in a fixed order, whichever came last.
void join_parts(global const float4* parts, uint splits, float* sums) {
#pragma unroll
  for (int n = 0; n < SUMS; ++n) sums[n] = 0.0f;
#pragma unroll(SUMS <= 32 && ENGINE != PORTABLE ? 2 : 1)
  for (uint split = 0; split < splits; ++split, parts += SUMS / 4 * GROUP) {
#pragma unroll
    for (int n = 0; n < SUMS / 4; ++n) vstore4(vload4(n, sums) + parts[n * GROUP], n, sums);
  }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void convolve(
    Problem p, global const float* restrict weights, global const float* in, global float4* parts,
    global uint* arrivals, EPILOGUE_PARAMETERS, global float* resampled) {
  DECLARE_TILES;
  // Consecutive work-groups read the same cells, for cache reuse.
  const uint splits = p.splits.value,
             tile = p.joins ? get_group_id(0) : quotient(get_group_id(0), p.splits),
             split = p.joins ? splits : get_group_id(0) - tile * splits;
  const int3 block = unflatten_by(tile, p.row_tiles, p.column_tiles);
  const uint group = block.x, first_cell = block.y * ROWS, first_filter = block.z * COLUMNS;
  const uint all_steps = (p.in.depth + DEPTH - 1) / DEPTH,
             first_step = min(split * p.split_steps, all_steps),
             end_step = min(first_step + p.split_steps, all_steps);
  prefetch_epilogue(e, bias, residual, first_cell, p.in.cells, group * e.filters + first_filter,
                    min(e.filters - first_filter, (uint)COLUMNS));

#if GATHERS
  local int4 corners[ROWS];
  for (uint row = ITEM; row < ROWS; row += GROUP)
    corners[row] = locate(p, e, group, first_cell + row);
  barrier(CLK_LOCAL_MEM_FENCE);
#else
  int4 corners[ROWS / IN_DOWN];
#pragma unroll
  for (int i = 0; i < ROWS / IN_DOWN; ++i)
    corners[i] = locate(p, e, group, first_cell + ITEM / IN_ACROSS + i * IN_DOWN);
#endif
  float sums[SUMS] = {0.0f};
  uint filters[MY_FILTERS];
#pragma unroll
  for (int i = 0; i < MY_FILTERS; ++i) {
    const uint filter = min(first_filter + ITEM / WEIGHTS_ACROSS + i * WEIGHTS_DOWN, e.filters - 1);
    filters[i] = (group * e.filters + filter) * p.filter_length;
  }
#define FETCH(step, to) fetch_step(to, p, (step)*DEPTH, in, corners, weights, filters)
  RUN_PIPELINE(tiles, first_step, end_step, sums, FETCH, false);

  if (splits > 1) {
    parts += tile * splits * (SUMS / 4 * GROUP) + ITEM;
    if (!p.joins) {
#pragma unroll
      for (int n = 0; n < SUMS / 4; ++n) parts[(split * SUMS / 4 + n) * GROUP] = vload4(n, sums);
      if (!arrives_last(arrivals + tile, splits, (local uint*)tiles)) return;
    }
    join_parts(parts, splits, sums);
  }
  for (uint row = 0; row < ROWS && first_cell + row < p.in.cells; row += STAGED_ROWS) {
    stage_sums(tiles, sums, row);
    FOR_MY_COLUMNS(column) {
      if (first_filter + column < e.filters)
        finish_rows(e, bias, residual, out, resampled, p.in, tiles, group, first_cell + row,
                    first_filter + column, column);
    }
    end_slice();
  }
}
