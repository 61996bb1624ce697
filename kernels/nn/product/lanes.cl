// The engine of every device: multiply-adds on tiles of floats. Needs pipeline.cl.
// Build option: SPAN, the columns of one work-item.

#define ACROSS (COLUMNS / SPAN)
#define DOWN (GROUP / ACROSS)
#define MY_ROWS (ROWS / DOWN)
#define SUMS (MY_ROWS * SPAN)

void start_product(local const float* tiles, float* sums) {}

#ifndef TRANSPOSED

#define PITCH (DEPTH + 4)  // puts eight neighbouring lines in different banks
#define TILE_FLOATS(extent) ((extent)*PITCH)
#define RUN 1

uint slot(uint line, uint word, uint extent) {
  return line * PITCH + word;
}

uint row_of(int n) {
  return ITEM / ACROSS + n / SPAN * DOWN;
}

uint column_of(int n) {
  return ITEM % ACROSS + n % SPAN * ACROSS;
}

void end_product(local const float* tiles, float* sums) {
  local const float *rows = tiles + row_of(0) * PITCH,
                    *columns = tiles + (ROWS + column_of(0)) * PITCH;
#pragma unroll
  for (int k = 0; k < DEPTH; k += 4) {
    float4 a[MY_ROWS];
#pragma unroll
    for (int i = 0; i < MY_ROWS; ++i) a[i] = *(local const float4*)(rows + i * DOWN * PITCH + k);
#pragma unroll
    for (int j = 0; j < SPAN; ++j) {
      const float4 b = *(local const float4*)(columns + j * ACROSS * PITCH + k);
#pragma unroll
      for (int i = 0; i < MY_ROWS; ++i) {
        float* sum = &sums[i * SPAN + j];
        *sum = mad(a[i].w, b.w, mad(a[i].z, b.z, mad(a[i].y, b.y, mad(a[i].x, b.x, *sum))));
      }
    }
  }
}

#else

// A work-item's rows and columns come in runs of four.
#define TILE_FLOATS(extent) (DEPTH * (extent))
#define RUN 2

uint slot(uint line, uint word, uint extent) {
  return line * extent + word;
}

uint row_of(int n) {
  return (ITEM / ACROSS + n / SPAN / 4 * DOWN) * 4 + n / SPAN % 4;
}

uint column_of(int n) {
  return (ITEM % ACROSS + n % SPAN / 4 * ACROSS) * 4 + n % 4;
}

void end_product(local const float* tiles, float* sums) {
  local const float* columns = tiles + TILE_FLOATS(ROWS);
#pragma unroll
  for (int k = 0; k < DEPTH; ++k) {
    float a[MY_ROWS], b[SPAN];
#pragma unroll
    for (int i = 0; i < MY_ROWS; i += 4)
      vstore4(*(local const float4*)(tiles + k * ROWS + row_of(i * SPAN)), 0, a + i);
#pragma unroll
    for (int j = 0; j < SPAN; j += 4)
      vstore4(*(local const float4*)(columns + k * COLUMNS + column_of(j)), 0, b + j);
#pragma unroll
    for (int n = 0; n < SUMS; ++n) sums[n] = mad(a[n / SPAN], b[n % SPAN], sums[n]);
  }
}

#endif
