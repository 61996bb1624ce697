// The weight gradient as an implicit GEMM, im2col(input)ᵀ x output gradient, with split-K over the
// cells for occupancy. Tensors are channels-last; partial sums go to [part][group][depth][filter]
// for add_parts.cl. A work-group computes GROUP values of the depth by COLUMNS filters over one
// part, double-buffering STEP cells in local memory; each work-item keeps SUMS in registers.
// A staged input serves COLUMNS multiply-adds, so the bound is arithmetic unless filters are few.
// Needs common.cl, tensor.cl, tile_copy.cl and tensor_cores.cl. Build options: COLUMNS, 32 or 64;
// WIDTH and FILTER_WIDTH, the vector widths of loads from the input and from the gradient.

#define STEP 16
#define ITEM ((uint)get_local_id(0))
// The padding of 8 puts the four cells of one mma in different banks.
#define DEPTH_PITCH (GROUP + 8)
#define FILTER_PITCH (COLUMNS + 8)
#define TILES (STEP * (DEPTH_PITCH + FILTER_PITCH))

typedef struct {
  View in, gradient;
  Window window;
  uint cells, part_cells;  // of the output, through the batch; a part's are a multiple of STEP
  uint groups, channels, filters, depth;  // the last three of a group
} Problem;

#ifndef TENSOR_CORES

// Eight work-items span the filters. Each has two runs of four along the depth.
#define RUNS (COLUMNS / 32)
#define SUMS (8 * 4 * RUNS)

uint row_of(int n) {
  return ITEM / 8 * 4 + n / (4 * RUNS) % 4 + n / (16 * RUNS) * (GROUP / 2);
}

uint column_of(int n) {
  return ITEM % 8 * 4 + n % 4 + n / 4 % RUNS * 32;
}

void multiply_tiles(local const float* inputs, local const float* gradients, float* sums) {
#pragma unroll
  for (int cell = 0; cell < STEP; ++cell) {
    float a[8], b[4 * RUNS];
#pragma unroll
    for (int i = 0; i < 2; ++i)
      vstore4(*(local const float4*)(inputs + cell * DEPTH_PITCH + row_of(i * 16 * RUNS)), i, a);
#pragma unroll
    for (int j = 0; j < RUNS; ++j)
      vstore4(*(local const float4*)(gradients + cell * FILTER_PITCH + column_of(4 * j)), j, b);
#pragma unroll
    for (int n = 0; n < SUMS; ++n) sums[n] = mad(a[n / (4 * RUNS)], b[n % (4 * RUNS)], sums[n]);
  }
}

#else

// A warp computes 32 of the depth by all filters: 2 x BLOCKS mma tiles, each four sums a lane.
#define LANE (ITEM % 32)
#define BLOCKS (COLUMNS / 8)
#define SUMS (2 * BLOCKS * 4)

uint row_of(int n) {
  return ITEM / 32 * 32 + n / (4 * BLOCKS) * 16 + n / 2 % 2 * 8 + LANE / 4;
}

uint column_of(int n) {
  return n / 4 % BLOCKS * 8 + LANE % 4 * 2 + n % 2;
}

#define ROUNDED(value) rounded(as_uint(value))

void multiply_tiles(local const float* inputs, local const float* gradients, float* sums) {
  inputs += LANE % 4 * DEPTH_PITCH + row_of(0);
  gradients += LANE % 4 * FILTER_PITCH + LANE / 4;
#pragma unroll
  for (int cell = 0; cell < STEP; cell += 8) {
    uint4 a[2];
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      local const float* from = inputs + cell * DEPTH_PITCH + 16 * i;
      a[i] = (uint4)(ROUNDED(from[0]), ROUNDED(from[8]), ROUNDED(from[4 * DEPTH_PITCH]),
                     ROUNDED(from[4 * DEPTH_PITCH + 8]));
    }
#pragma unroll
    for (int j = 0; j < BLOCKS; ++j) {
      local const float* from = gradients + cell * FILTER_PITCH + 8 * j;
      const uint b0 = ROUNDED(from[0]), b1 = ROUNDED(from[4 * FILTER_PITCH]);
#pragma unroll
      for (int i = 0; i < 2; ++i)
        mma(a[i], b0, b1, sums + (i * BLOCKS + j) * 4, sums + (i * BLOCKS + j) * 4 + 2);
    }
  }
}

#endif

// `corners` has each output cell's window: its corner, and that as a cell of the input's batch
// (.w). Past the last cell, up to a whole STEP, the corners lie far outside.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void weight_gradient(
    Problem p, global const int4* restrict corners, global const float* restrict in,
    global const float* restrict gradient, global float* restrict parts) {
  local float4 storage[2 * TILES / 4];
  local float* const tiles = (local float*)storage;
  // Consecutive work-groups read the same cells, for cache reuse.
  const int3 block = unflatten(get_group_id(0), (int3)(0, (p.filters + COLUMNS - 1) / COLUMNS,
                                                       (p.depth + GROUP - 1) / GROUP));
  const uint group = block.x % p.groups, first_filter = block.y * COLUMNS,
             first_row = block.z * GROUP;
  const uint begin = block.x / p.groups * p.part_cells, end = min(begin + p.part_cells, p.cells);

  // A work-item always fetches the same WIDTH values of the depth, for every WIDTH-th cell.
  const uint my_row = ITEM % (GROUP / WIDTH) * WIDTH, my_cell = ITEM / (GROUP / WIDTH),
             row = min(first_row + my_row, p.depth - WIDTH);
  const int3 tap = unflatten(row / p.channels, TRIPLE(p.window.size)) * TRIPLE(p.window.dilation);
  const uint shift = element(p.in, 0, tap) + group * p.channels + row % p.channels;
  const uint first_gradient = p.gradient.offset + group * p.filters + first_filter;

  float sums[SUMS] = {0.0f};
  for (uint cell = begin, turn = 0; cell < end + STEP; cell += STEP, turn ^= 1) {
    if (cell < end) {
      local float* to = tiles + turn * TILES;
#pragma unroll
      for (int i = 0; i < STEP; i += WIDTH) {
        const int4 corner = corners[cell + my_cell + i];
        const bool inside = (uint)(corner.x + tap.x) < (uint)p.in.size[0] &
                            (uint)(corner.y + tap.y) < (uint)p.in.size[1] &
                            (uint)(corner.z + tap.z) < (uint)p.in.size[2];
        COPY_RUN(WIDTH, to + (my_cell + i) * DEPTH_PITCH + my_row,
                 in + (inside ? corner.w * p.in.pitch + shift : 0), inside);
      }
      to += STEP * DEPTH_PITCH;
#pragma unroll
      for (uint i = 0; i < STEP * COLUMNS; i += GROUP * FILTER_WIDTH) {
        const uint n = i + ITEM * FILTER_WIDTH, at = cell + n / COLUMNS;
        const bool inside = at < end && first_filter + n % COLUMNS < p.filters;
        COPY_RUN(FILTER_WIDTH, to + n / COLUMNS * FILTER_PITCH + n % COLUMNS,
                 gradient + (inside ? first_gradient + at * p.gradient.pitch + n % COLUMNS : 0),
                 inside);
      }
    }
    if (cell > begin) {
      local const float* ready = tiles + (turn ^ 1) * TILES;
      multiply_tiles(ready, ready + STEP * DEPTH_PITCH, sums);
    }
    AWAIT_COPIES();
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  parts += (block.x * p.depth + first_row) * p.filters + first_filter;
#pragma unroll
  for (int n = 0; n < SUMS; ++n) {
    if (first_row + row_of(n) < p.depth && first_filter + column_of(n) < p.filters)
      parts[row_of(n) * p.filters + column_of(n)] = sums[n];
  }
}
