// The inner product of convolution.cl: a tile of ROWS cells times one of COLUMNS filters, both in
// local memory with DEPTH values to a row, accumulated in registers by FMA or by tf32 mma.
//
// Build options: ROWS, COLUMNS, GROUP, and SPAN, the columns of one work-item or, with
// TENSOR_CORES, of one warp. Both versions leave a work-item with runs of four filters: run (i, j)
// is at row_of(i) and column_of(j), for i < MY_ROWS and j < MY_RUNS.

#define DEPTH 16
#define PITCH (DEPTH + 4)  // puts eight neighbouring rows in different banks
#define ITEM ((uint)get_local_id(0))

#ifndef TENSOR_CORES

#define ACROSS (COLUMNS / SPAN)
#define DOWN (GROUP / ACROSS)
#define MY_ROWS (ROWS / DOWN)
#define MY_RUNS (SPAN / 4)

uint row_of(int i) {
  return ITEM / ACROSS + i * DOWN;
}

uint column_of(int j) {
  return (ITEM % ACROSS + j * ACROSS) * 4;
}

// The filter in a row of the local tile, permuted so that adjacent work-items read adjacent rows.
uint filter_in_row(uint row) {
  return row / (4 * ACROSS) * 4 * ACROSS + row % ACROSS * 4 + row / ACROSS % 4;
}

void multiply_tiles(local const float* cells, local const float* filters,
                    float sums[MY_ROWS][MY_RUNS][4]) {
  cells += row_of(0) * PITCH;
  filters += ITEM % ACROSS * PITCH;
#pragma unroll
  for (int k = 0; k < DEPTH; k += 4) {
    float4 a[MY_ROWS];
#pragma unroll
    for (int i = 0; i < MY_ROWS; ++i) a[i] = *(local const float4*)(cells + i * DOWN * PITCH + k);
#pragma unroll
    for (int j = 0; j < SPAN; ++j) {
      const float4 b = *(local const float4*)(filters + j * ACROSS * PITCH + k);
#pragma unroll
      for (int i = 0; i < MY_ROWS; ++i) {
        float* sum = &sums[i][j / 4][j % 4];
        *sum = mad(a[i].w, b.w, mad(a[i].z, b.z, mad(a[i].y, b.y, mad(a[i].x, b.x, *sum))));
      }
    }
  }
}

#else

#define LANE (ITEM % 32)
#define ACROSS (COLUMNS / SPAN)
#define WARP_ROWS (ROWS / (GROUP / 32 / ACROSS))
#define MY_ROWS (WARP_ROWS / 8)
#define MY_RUNS (SPAN / 16)
#define FIRST_ROW (ITEM / 32 / ACROSS * WARP_ROWS)
#define FIRST_COLUMN (ITEM / 32 % ACROSS * SPAN)

uint row_of(int i) {
  return FIRST_ROW + i * 8 + LANE / 4;
}

uint column_of(int j) {
  return FIRST_COLUMN + j * 16 + LANE % 4 * 4;
}

// An mma gives a lane 2 adjacent columns of 8. This permutation makes two mmas give it a run of 4.
uint filter_in_row(uint row) {
  return row / 16 * 16 + row % 8 / 2 * 4 + row / 8 % 2 * 2 + row % 2;
}

// ldmatrix of four 8 x 4 blocks: each lane gives one row address, and gets a float of each block.
uint4 load_blocks(local const float* row) {
  uint x, y, z, w;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
               : "r"((uint)(size_t)row)
               : "memory");
  return (uint4)(x, y, z, w);
}

void multiply_tiles(local const float* cells, local const float* filters,
                    float sums[MY_ROWS][MY_RUNS][4]) {
  cells += (FIRST_ROW + LANE % 16) * PITCH + LANE / 16 * 4;
  filters += (FIRST_COLUMN + LANE % 8 + LANE / 16 * 8) * PITCH + LANE / 8 % 2 * 4;
#pragma unroll
  for (int k = 0; k < DEPTH; k += 8) {
    uint4 b[MY_RUNS];
#pragma unroll
    for (int j = 0; j < MY_RUNS; ++j) b[j] = load_blocks(filters + j * 16 * PITCH + k);
#pragma unroll
    for (int i = 0; i < MY_ROWS; i += 2) {
      // The filters are already rounded.
      const uint4 raw = load_blocks(cells + i * 8 * PITCH + k);
      const uint4 a = (uint4)(rounded(raw.x), rounded(raw.y), rounded(raw.z), rounded(raw.w));
#pragma unroll
      for (int j = 0; j < MY_RUNS; ++j) {
        mma(a, b[j].x, b[j].y, sums[i][j], sums[i + 1][j]);
        mma(a, b[j].z, b[j].w, sums[i][j] + 2, sums[i + 1][j] + 2);
      }
    }
  }
}

#endif
