// The engine of NVIDIA's GPUs since Ampere: mma.sync. Needs pipeline.cl and fragments.cl.

#if TILE == FLOAT32
#define MMA "k8.row.col.f32.tf32.tf32.f32 "
#elif TILE == FLOAT16
#define MMA "k16.row.col.f32.f16.f16.f32 "
#else
#define MMA "k16.row.col.f32.bf16.bf16.f32 "
#endif

void mma(uint4 a, uint b0, uint b1, float* sums) {
  asm("mma.sync.aligned.m16n8" MMA "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}

void start_product(local const float* tiles, float* sums) {}

void end_product(local const float* tiles, float* sums) {
#pragma unroll
  for (int word = 0; word < ROW_FLOATS; word += 8) {
    uint4 b[SPAN / 16];
#pragma unroll
    for (int j = 0; j < SPAN / 16; ++j) {
      b[j] = load_fragment(tiles + TILE_FLOATS(ROWS), FIRST_COLUMN, 16 * j, word, true);
#ifdef TRANSPOSED  // otherwise these are weights, which are rounded already
      b[j] = rounded(b[j]);
#endif
    }
#pragma unroll
    for (int i = 0; i < BLOCKS; ++i) {
      const uint4 a = rounded(load_fragment(tiles, FIRST_ROW, 16 * DOWN * i, word, false));
#pragma unroll
      for (int j = 0; j < SPAN / 16; ++j) {
        mma(a, b[j].x, b[j].y, sums + i * SPAN / 2 + 8 * j);
        mma(a, b[j].z, b[j].w, sums + i * SPAN / 2 + 8 * j + 4);
      }
    }
  }
}
