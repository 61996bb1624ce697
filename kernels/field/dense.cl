// As band.cl, for a large product with a dense matrix in blocks of 8 rows. A work-group takes
// GROUP / 32 blocks at 128 lines of the array, and passes STAGED columns of each at a time through
// local memory. A work-item's 8 x 4 sums then cost three float4 reads a column. Needs band.cl.
// Build options: GROUP, which is 128; ALONG, which is 1 if the axis is z.

#define STAGED 16
#define LINES 128
#define STAGED_ROW (LINES + 4)

// Where a line starts in an array whose axis has `length`.
uint line_start(Product p, uint line, uint length) {
  return ALONG ? line * length : line / p.inner * length * p.inner + line % p.inner;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void dense_product(
    global const float* restrict weights, Product p, global const float* restrict in,
    global float* restrict out) {
  local float4 values[STAGED * STAGED_ROW / 4], factors[GROUP / 32][STAGED][2];
  const uint item = get_local_id(0), lane = item % 32, warp = item / 32;
  const uint blocks = (p.rows + 7) / 8, tiles = (blocks + GROUP / 32 - 1) / (GROUP / 32);
  const uint block = get_group_id(0) % tiles * (GROUP / 32) + warp;
  const uint first_line = get_group_id(0) / tiles * LINES, last_line = p.outer * p.inner - 1;
  global const float4* own_weights =
      (global const float4*)(weights + p.weights_at + min(block, blocks - 1) * p.width * 8);
  const uint own_start = line_start(p, min(first_line + item, last_line), p.columns);

  float4 sum[8];
#pragma unroll
  for (int r = 0; r < 8; ++r) sum[r] = (float4)(0.0f);
  for (uint done = 0; done < p.width; done += STAGED) {
    barrier(CLK_LOCAL_MEM_FENCE);
    // Neighbouring work-items read neighbouring addresses. A lane's four lines lie 32 apart.
#pragma unroll
    for (uint n = 0; n < STAGED; ++n) {
      const uint k = ALONG ? item % STAGED : n,
                 line = ALONG ? item / STAGED + n * (GROUP / STAGED) : item;
      const uint start = ALONG ? min(first_line + line, last_line) * p.columns : own_start;
      ((local float*)values)[k * STAGED_ROW + line % 32 * 4 + line / 32] =
          in[start + min(done + k, p.width - 1) * p.inner];
    }
    factors[warp][lane / 2][lane % 2] =
        done + lane / 2 < p.width ? own_weights[2 * done + lane] : (float4)(0.0f);
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (uint k = 0; k < STAGED; ++k) {
      const float4 value = values[k * (STAGED_ROW / 4) + lane], low = factors[warp][k][0],
                   high = factors[warp][k][1];
      const float row[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
      for (int r = 0; r < 8; ++r) sum[r] = mad(row[r], value, sum[r]);
    }
  }

#pragma unroll
  for (int c = 0; c < 4; ++c) {
    const uint line = first_line + lane + 32 * c, start = line_start(p, line, p.rows);
#pragma unroll
    for (int r = 0; r < 8; ++r) {
      const float total = c == 0 ? sum[r].x : c == 1 ? sum[r].y : c == 2 ? sum[r].z : sum[r].w;
      const uint at = start + (8 * block + r) * p.inner;
      if (line <= last_line && 8 * block + r < p.rows)
        out[at] = p.accumulate ? out[at] + total : total;
    }
  }
}
