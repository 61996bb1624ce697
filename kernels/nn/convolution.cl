// Convolution as an implicit GEMM: the rows are output cells, the columns filters, and the depth
// taps by channels. The weights are [group][filter][tap][channel], with each filter padded by zeros
// to 16 bytes. Where there are too few tiles to fill the device, several work-groups split a tile's
// depth. Needs epilogue.cl and the files of product/. Build option: WEIGHTS, their storage.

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

int4 locate(Problem p, uint cell) {
  return corner_at(p.in, output_at(p.in, cell), cell < p.in.cells);
}

// `weights` starts at the tile's first filter, and `last` is the group's last, counted from there.
void fetch_step(local float* to, Problem p, uint depth, global const float* in, uint in_offset,
                CORNERS, global const float* weights, uint first_weight, uint last) {
  const uint filter_word = ITEM % WEIGHTS_ACROSS * 4, k = depth + filter_word * PER_FLOAT;
#pragma unroll
  for (int i = 0; i < COLUMNS; i += WEIGHTS_DOWN) {
    const uint column = ITEM / WEIGHTS_ACROSS + i;
    if (COLUMNS % WEIGHTS_DOWN != 0 && column >= COLUMNS) continue;
    copy_unit(false, to + TILE_FLOATS(ROWS) + slot(column, filter_word, COLUMNS), WEIGHTS, weights,
              (uint2)(first_weight + min(column, last) * p.filter_length + k),
              (int2)(k < p.filter_length));
  }
  const uint word = ITEM % IN_ACROSS * UNIT(GATHERS);
  const int4 shift = (int4)(0, 0, 0, in_offset),
             tap = tap_at(p.in, depth + word * PER_FLOAT) + shift,
             next = tap_at(p.in, depth + word * PER_FLOAT + 1) + shift;
#pragma unroll
  for (int i = 0; i < ROWS / IN_DOWN; ++i)
    copy_window_unit(to + slot(ITEM / IN_ACROSS + i * IN_DOWN, word, ROWS), p.in, in, CORNER(i),
                     tap, next);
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

// Residuals are loaded for several rows at once, to overlap their latencies.
#define MY_STAGED_ROWS ((STAGED_ROWS + OUT_DOWN - 1) / OUT_DOWN)
#define AT_ONCE (MY_STAGED_ROWS < 4 ? MY_STAGED_ROWS : ENGINE == PORTABLE ? 1 : 4)

void finish_rows(EPILOGUE_PARAMETERS, local const float* staged, uint group, uint first_cell,
                 uint cells, uint filter, uint column) {
  const uint channel = group * e.filters + filter, end = min((uint)STAGED_ROWS, cells - first_cell);
  const Lanes own_bias = bias_at(e, bias, channel);
#pragma unroll 1
  for (uint first = ITEM / OUT_ACROSS; first < end; first += AT_ONCE * OUT_DOWN) {
    Lanes added[AT_ONCE];
#pragma unroll
    for (int i = 0; i < AT_ONCE; ++i)
      added[i] = residual_at(e, residual, first_cell + min(first + i * OUT_DOWN, end - 1), channel);
#pragma unroll
    for (int i = 0; i < AT_ONCE; ++i) {
      const uint row = first + i * OUT_DOWN;
      if (row >= end) break;
      STORE(e.out, out,
            e.out.offset + group * e.out_group + (first_cell + row) * e.out.pitch + filter,
            finished(e, staged_sums(staged, row, column), own_bias, added[i]));
    }
  }
}

// Starts the epilogue's loads on their way to the cache, a line of 128 bytes at a time.
void prefetch_epilogue(EPILOGUE_PARAMETERS, uint first_cell, uint cells, uint channel, uint count) {
  if (e.has_bias && ITEM * 32 < count) PREFETCH(bias + channel + ITEM * 32);
  if (e.residual.channels == 0) return;
  const uint per_float = STORAGE_OF(e.residual) == FLOAT32 ? 1 : 2;
  for (uint column = ITEM / ROWS * 32 * per_float; column < count;
       column += max(GROUP / ROWS, 1) * 32 * per_float)
    PREFETCH(residual +
             residual_index(e, min(first_cell + ITEM % ROWS, cells - 1), channel + column) /
                 per_float);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void convolve(
    Problem p, global const float* restrict weights, global const float* in, global float4* parts,
    global uint* arrivals, EPILOGUE_PARAMETERS) {
  DECLARE_TILES;
  // Consecutive work-groups read the same cells, for cache reuse.
  const uint splits = p.splits.value,
             tile = p.joins ? get_group_id(0) : quotient(get_group_id(0), p.splits),
             split = p.joins ? splits : get_group_id(0) - tile * splits;
  const int3 block = unflatten_by(tile, p.row_tiles, p.column_tiles);
  const uint group = block.x, first_cell = block.y * ROWS, first_filter = block.z * COLUMNS;
  const uint all_steps = (p.in.depth + DEPTH - 1) / DEPTH,
             first_step = min(split * p.split_steps, all_steps),
             steps = min(p.split_steps, all_steps - first_step);
  prefetch_epilogue(e, bias, residual, out, first_cell, p.in.cells,
                    group * e.filters + first_filter, min(e.filters - first_filter, (uint)COLUMNS));

#if GATHERS
  local int4 corners[ROWS];
  for (uint row = ITEM; row < ROWS; row += GROUP) corners[row] = locate(p, first_cell + row);
  barrier(CLK_LOCAL_MEM_FENCE);
#else
  int4 corners[ROWS / IN_DOWN];
#pragma unroll
  for (int i = 0; i < ROWS / IN_DOWN; ++i)
    corners[i] = locate(p, first_cell + ITEM / IN_ACROSS + i * IN_DOWN);
#endif
  float sums[SUMS] = {0.0f};
#define FETCH(step, to)                                                                    \
  fetch_step(to, p, (first_step + step) * DEPTH, in, group * p.in_group, corners, weights, \
             (group * e.filters + first_filter) * p.filter_length, e.filters - 1 - first_filter)
  RUN_PIPELINE(tiles, steps, sums, FETCH, false);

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
        finish_rows(e, bias, residual, out, tiles, group, first_cell + row, p.in.cells,
                    first_filter + column, column);
    }
  }
}
