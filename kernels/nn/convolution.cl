// Convolution as an implicit GEMM: M is the output cells, N the filters and K (the depth) taps by
// channels. The input is channels-last, the weights are [group][filter][tap][channel], and the
// im2col matrix is never formed. A work-group computes ROWS cells by COLUMNS filters over one
// split-K part. It double-buffers tiles of DEPTH in local memory, fetching the next pair while it
// multiplies; each work-item accumulates MY_ROWS by 4 MY_RUNS sums in registers. With few tiles,
// occupancy limits the speed, hence split-K.
// Needs common.cl, tensor.cl, epilogue.cl, tile_copy.cl, tensor_cores.cl and tile_product.cl.

typedef struct {
  View in;
  Window window;
  int out_size[3];
  uint cells;  // of the output, through the batch
  uint in_group;
  uint depth, padded_filters;  // of a group's weights
  uint splits, split_depth;    // split-K: the number of parts, and the depth of each
} Problem;

// The offset of WIDTH consecutive values of the depth from a window's corner. `bits` is one-hot for
// the tap along each axis, and is tested against a cell's mask of in-bounds taps.
typedef struct {
  int cell, channel;
  uint bits, padding;
} __attribute__((aligned(16))) Tap;

#if GROUP < DEPTH
#error a work-group this small cannot fetch the tiles
#endif

#define RUNS (DEPTH / WIDTH)  // in a row of the tile of cells
#define CELL_LOADS (ROWS * RUNS / GROUP)
#define FILTER_LOADS ((COLUMNS * DEPTH / 4 + GROUP - 1) / GROUP)

// The taps along one axis that fall inside the input, as bits.
uint taps_inside(int corner, int taps, int dilation, int size) {
  uint bits = 0;
  for (int k = 0; k < taps; ++k)
    bits |= ((uint)(corner + k * dilation) < (uint)size ? 1u : 0u) << k;
  return bits;
}

// The address of a cell's window (.x), which may wrap below zero, and its in-bounds taps (.y).
uint2 locate(Problem p, uint cell) {
  const uint each = (uint)p.out_size[0] * p.out_size[1] * p.out_size[2];
  const Window w = p.window;
  const int3 corner =
      unflatten(cell % each, TRIPLE(p.out_size)) * TRIPLE(w.stride) - TRIPLE(w.before);
  uint bits = taps_inside(corner.x, w.size[0], w.dilation[0], p.in.size[0]);
  bits = bits << w.size[1] | taps_inside(corner.y, w.size[1], w.dilation[1], p.in.size[1]);
  bits = bits << w.size[2] | taps_inside(corner.z, w.size[2], w.dilation[2], p.in.size[2]);
  return (uint2)(element(p.in, cell / each, corner), cell < p.cells ? bits : 0);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void convolve(
    Problem p, global const Tap* restrict taps, global const float* restrict weights,
    global const float* in, EPILOGUE_PARAMETERS) {
  local float4 storage[2 * (ROWS + COLUMNS) * PITCH / 4];
  local float* const tiles = (local float*)storage;
  // Consecutive work-groups read the same cells, for cache reuse.
  const int3 block = unflatten(get_group_id(0),
                               (int3)(0, (p.cells + ROWS - 1) / ROWS, p.padded_filters / COLUMNS));
  const uint group = block.x / p.splits, first_cell = block.y * ROWS,
             first_filter = block.z * COLUMNS;
  const uint begin = block.x % p.splits * p.split_depth, end = min(begin + p.split_depth, p.depth);

  // Each cell is located once, and handed to the work-items that fetch it.
  local uint2* const located = (local uint2*)storage;
  for (uint row = ITEM; row < ROWS; row += GROUP) located[row] = locate(p, first_cell + row);
  barrier(CLK_LOCAL_MEM_FENCE);
  uint2 windows[CELL_LOADS];
#pragma unroll
  for (int i = 0; i < CELL_LOADS; ++i) windows[i] = located[(ITEM + i * GROUP) / RUNS];
  barrier(CLK_LOCAL_MEM_FENCE);

  in += group * p.in_group;
  weights += (group * p.padded_filters + first_filter) * p.depth + ITEM % 4 * 4;
  taps += ITEM % RUNS;
  Tap tap = taps[begin / WIDTH];
  float sums[MY_ROWS][MY_RUNS][4] = {{{0.0f}}};

  for (uint k = begin, turn = 0; k <= end; k += DEPTH, turn ^= 1) {
    if (k < end) {
      local float* to = tiles + turn * (ROWS + COLUMNS) * PITCH;
      const uint shift = tap.cell * p.in.pitch + tap.channel;
#pragma unroll
      for (int i = 0; i < CELL_LOADS; ++i) {
        const bool inside = (windows[i].y & tap.bits) == tap.bits;
        global const float* from = in + (inside ? windows[i].x + shift : 0);
        local float* slot = to + (ITEM + i * GROUP) / RUNS * PITCH + ITEM % RUNS * WIDTH;
        COPY_RUN(WIDTH, slot, from, inside);
      }
#pragma unroll
      for (int i = 0; i < FILTER_LOADS; ++i) {
        const uint row = (ITEM + i * GROUP) / 4;
        if (COLUMNS * 4 % GROUP == 0 || row < COLUMNS) {
          COPY_4(to + (ROWS + row) * PITCH + ITEM % 4 * 4,
                 weights + filter_in_row(row) * p.depth + k, true);
        }
      }
      tap = taps[(k + DEPTH) / WIDTH];
    }
    if (k > begin) {
      local const float* ready = tiles + (turn ^ 1) * (ROWS + COLUMNS) * PITCH;
      multiply_tiles(ready, ready + ROWS * PITCH, sums);
    }
    AWAIT_COPIES();
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#pragma unroll
  for (int i = 0; i < MY_ROWS; ++i) {
#pragma unroll
    for (int j = 0; j < MY_RUNS; ++j) {
      const float4 sum = (float4)(sums[i][j][0], sums[i][j][1], sums[i][j][2], sums[i][j][3]);
      if (first_cell + row_of(i) < p.cells)
        finish(EPILOGUE, block.x, first_cell + row_of(i), first_filter + column_of(j), sum);
    }
  }
}
