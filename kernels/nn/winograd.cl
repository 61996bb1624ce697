// The input and output transforms of Winograd's F(4x4, 3x3): a 6 x 6 patch gives 4 x 4 outputs for
// 36 multiplications in place of 144. Transformed data is [36][patch][channel], and convolution.cl
// does the 36 GEMMs. A work-item transforms one patch in registers: one channel on the way in,
// WIDTH filters and the epilogue on the way out. Both kernels are memory-bound. Needs common.cl,
// tensor.cl and epilogue.cl. Channels and filters are multiples of four.

typedef struct {
  int rows, columns;  // of patches over one image
  uint count;         // through the batch
} Patches;

// Bᵀ d along one axis, in place.
void into_domain(float* d, int stride) {
  const float d0 = d[0], d1 = d[stride], d2 = d[2 * stride], d3 = d[3 * stride], d4 = d[4 * stride];
  const float even = d4 - 4 * d2, odd = d3 - 4 * d1, near_even = d4 - d2, near_odd = 2 * (d3 - d1);
  d[0] = 4 * d0 - 5 * d2 + d4;
  d[stride] = even + odd;
  d[2 * stride] = even - odd;
  d[3 * stride] = near_even + near_odd;
  d[4 * stride] = near_even - near_odd;
  d[5 * stride] += 4 * d1 - 5 * d3;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void winograd_in(
    View view, Window window, Patches patches, global const float* restrict in,
    global float* restrict out, uint out_offset) {
  const uint id = get_global_id(0), patch = id / view.channels;
  if (patch >= patches.count) return;
  const int3 at = unflatten(patch, (int3)(0, patches.rows, patches.columns));
  in += id % view.channels;
  float d[36];
#pragma unroll
  for (int n = 0; n < 36; ++n) {
    const int3 cell =
        (int3)(0, 4 * at.y - window.before[1] + n / 6, 4 * at.z - window.before[2] + n % 6);
    const bool inside = (uint)cell.y < (uint)view.size[1] && (uint)cell.z < (uint)view.size[2];
    d[n] = inside ? in[element(view, at.x, cell)] : 0.0f;
  }
#pragma unroll
  for (int i = 0; i < 6; ++i) into_domain(d + i, 6);
#pragma unroll
  for (int i = 0; i < 6; ++i) into_domain(d + 6 * i, 1);
#pragma unroll
  for (int n = 0; n < 36; ++n) out[out_offset + n * patches.count * view.channels + id] = d[n];
}

// Output i of the four, from six products.
Lanes out_of_domain(int i, const Lanes* m) {
  const Lanes inner = i % 2 == 0 ? m[1] + m[2] : m[1] - m[2];
  const Lanes outer = i % 2 == 0 ? m[3] + m[4] : m[3] - m[4];
  const Lanes sum = inner + (float)(1 << i) * outer;
  return i == 0 ? sum + m[0] : i == 3 ? sum + m[5] : sum;
}

#ifdef cl_intel_subgroups
// The same transform as a matrix: the coefficient of each product in each output.
constant float kOutOfDomain[6][4] = {{1, 0, 0, 0}, {1, 1, 1, 1},   {1, -1, 1, -1},
                                     {1, 2, 4, 8}, {1, -2, 4, -8}, {0, 0, 0, 1}};
#endif

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void winograd_out(
    Patches patches, int height, int width, global const Lanes* restrict products,
    EPILOGUE_PARAMETERS) {
  const uint id = get_global_id(0), runs = e.filters / WIDTH, patch = id / runs;
  if (patch >= patches.count) return;
  const int3 at = unflatten(patch, (int3)(0, patches.rows, patches.columns));
  const uint filter = id % runs * WIDTH;
#ifdef cl_intel_subgroups
  // Intel's GPUs have registers for 16 running outputs, but not for the 24 values below.
  Lanes outputs[16] = {0.0f};
#pragma unroll 1
  for (int row = 0; row < 6; ++row) {
    Lanes m[6];
#pragma unroll
    for (int n = 0; n < 6; ++n) m[n] = products[(6 * row + n) * patches.count * runs + id];
#pragma unroll
    for (int n = 0; n < 16; ++n) outputs[n] += kOutOfDomain[row][n / 4] * out_of_domain(n % 4, m);
  }
#define OUTPUT(n) outputs[n]
#else
  Lanes columns[4][6];
#pragma unroll
  for (int row = 0; row < 6; ++row) {
    Lanes m[6];
#pragma unroll
    for (int n = 0; n < 6; ++n) m[n] = products[(6 * row + n) * patches.count * runs + id];
#pragma unroll
    for (int j = 0; j < 4; ++j) columns[j][row] = out_of_domain(j, m);
  }
#define OUTPUT(n) out_of_domain(n / 4, columns[n % 4])
#endif
#pragma unroll
  for (int n = 0; n < 16; ++n) {
    const int y = 4 * at.y + n / 4, z = 4 * at.z + n % 4;
    if (y < height && z < width) {
      const uint cell = (at.x * height + y) * width + z;
      const Lanes added =
          ADDS ? LOAD(e.residual, residual, residual_index(e, cell, filter)) : (Lanes)(0.0f);
      STORE(e.out, out, e.out.offset + cell * e.out.pitch + filter,
            finished(e, OUTPUT(n), bias_at(bias, filter), added));
    }
  }
}
