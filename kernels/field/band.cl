// A banded matrix times one axis of a 3D array, [outer][axis][inner] (src/field/coulomb/band.hpp).
// Weights are dense blocks of ROWS rows, column-major. Build options: GROUP and ROWS.
//
// Each work-item keeps ROWS sums in registers, and neighbouring work-items access neighbouring
// addresses. There is no local memory: reuse between work-items is left to the cache. A load
// serves only ROWS multiply-adds, so the bandwidth of the cache is the bound.

typedef struct {
  uint rows, columns, width;
  uint weights_at, firsts_at;
  uint outer, inner;
  int accumulate;
} Product;

// Along x or y: a work-item takes one block of rows at one inner index.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void band_across(
    global const float* restrict weights, global const int* restrict firsts, Product p,
    global const float* restrict in, global float* restrict out) {
  const uint blocks = (p.rows + ROWS - 1) / ROWS, id = get_global_id(0);
  const uint inner = id % p.inner, block = id / p.inner % blocks, outer = id / p.inner / blocks;
  if (outer >= p.outer) return;
  global const float4* w = (global const float4*)(weights + p.weights_at + block * p.width * ROWS);
  in += (outer * p.columns + firsts[p.firsts_at + block]) * p.inner + inner;

  float4 sum[ROWS / 4];
#pragma unroll
  for (int r = 0; r < ROWS / 4; ++r) sum[r] = (float4)(0.0f);
#pragma unroll 4
  for (uint k = 0; k < p.width; ++k) {
    const float value = in[k * p.inner];
#pragma unroll
    for (int r = 0; r < ROWS / 4; ++r) sum[r] += w[k * (ROWS / 4) + r] * value;
  }

  float sums[ROWS];
#pragma unroll
  for (int r = 0; r < ROWS / 4; ++r) vstore4(sum[r], r, sums);
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    const uint row = block * ROWS + r, at = (outer * p.rows + row) * p.inner + inner;
    if (row < p.rows) out[at] = p.accumulate ? out[at] + sums[r] : sums[r];
  }
}

// Along z: a work-item takes one row in ROWS consecutive lines.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void band_along(
    global const float* restrict weights, global const int* restrict firsts, Product p,
    global const float* restrict in, global float* restrict out) {
  const uint id = get_global_id(0), row = id % p.rows, line = id / p.rows * ROWS;
  if (line >= p.outer) return;
  const uint block = row / ROWS;
  weights += p.weights_at + block * p.width * ROWS + row % ROWS;
  in += firsts[p.firsts_at + block];

  float sum[ROWS];
  uint start[ROWS];
#pragma unroll
  for (int i = 0; i < ROWS; ++i) {
    sum[i] = 0.0f;
    start[i] = min(line + i, p.outer - 1) * p.columns;
  }
#pragma unroll 4
  for (uint k = 0; k < p.width; ++k) {
    const float weight = weights[k * ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; ++i) sum[i] = mad(weight, (in + start[i])[k], sum[i]);
  }
#pragma unroll
  for (int i = 0; i < ROWS; ++i) {
    const uint at = (line + i) * p.rows + row;
    if (line + i < p.outer) out[at] = p.accumulate ? out[at] + sum[i] : sum[i];
  }
}
