// What NVIDIA's two engines share: how tensor cores lay out tiles and sums. Needs pipeline.cl.
// Build option: SPAN, the columns of one warp. A warp has BLOCKS blocks of 16 rows.

#define LANE (ITEM % 32)
#define ACROSS (COLUMNS / SPAN)
#define DOWN (MULTIPLIERS / 32 / ACROSS)
#define BLOCKS (ROWS / 16 / DOWN)
#define SUMS (BLOCKS * SPAN / 2)
#define RUN 2
#define FIRST_ROW (ITEM / 32 / ACROSS * 16)
#define FIRST_COLUMN (ITEM / 32 % ACROSS * SPAN)
#define TILE_FLOATS(extent) ((extent)*ROW_FLOATS)

// Each 16 x 8 block gives a lane two adjacent sums in each of two rows.
uint row_of(int n) {
  return FIRST_ROW + n / (SPAN / 2) * 16 * DOWN + n / 2 % 2 * 8 + LANE / 4;
}

uint column_of(int n) {
  return FIRST_COLUMN + n % (SPAN / 2) / 4 * 8 + LANE % 4 * 2 + n % 2;
}

// The hardware's swizzle: 16-byte chunks are permuted within a row, so that eight rows fall in
// different banks. A transposed tile is a sequence of square panels.
uint slot(uint line, uint word, uint extent) {
  const uint mask = line * ROW_FLOATS / 8 & (ROW_FLOATS - 4);
#ifdef TRANSPOSED
  return (word / ROW_FLOATS * DEPTH + line) * ROW_FLOATS + (word % ROW_FLOATS ^ mask);
#else
  return line * ROW_FLOATS + (word ^ mask);
#endif
}

// Four 8 x 8 matrices of 16 bits. Each lane gives the address of one row.
uint4 load_matrices(local const float* row) {
  uint x, y, z, w;
  asm volatile(
      "ldmatrix.sync.aligned.m8n8.x4"
#ifdef TRANSPOSED
      ".trans"
#endif
      ".shared.b16 {%0, %1, %2, %3}, [%4];"
      : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
      : "r"(ADDRESS(row))
      : "memory");
  return (uint4)(x, y, z, w);
}

// Tensor cores truncate 13 bits, so adding half an ulp rounds. The cap stops a NaN carrying into
// -0.
uint4 rounded(uint4 bits) {
  return TILE == FLOAT32 ? as_uint4(min(as_int4(bits), (int4)(0x7FFF0000)) + 0x1000) : bits;
}

// Sixteen rows or columns from `first` + `more` on, at the 32 bytes of depth from `word` on; only
// `first` varies at run time. The four parts are the halves of the lines and of the depth: for rows
// the lines change first, and for `columns` the depth.
uint4 load_fragment(local const float* tile, uint first, uint more, uint word, bool columns) {
#if defined(TRANSPOSED) && TILE == FLOAT32
  // Any order of the depth will do, and this one avoids bank conflicts.
  const uint depth = LANE % 2 + LANE % 4 / 2 * 4, line = first + more + LANE / 4;
  const float4 parts =
      (float4)(tile[SLOT(depth, word, line, 0)], tile[SLOT(depth, word, line + 8, 0)],
               tile[SLOT(depth + 2, word, line, 0)], tile[SLOT(depth + 2, word, line + 8, 0)]);
  return as_uint4(columns ? parts.xzyw : parts);
#else
  const uint later = (columns ? LANE / 16 : LANE / 8 % 2) * 8,
             deeper = (columns ? LANE / 8 % 2 : LANE / 16) * 4;
#ifdef TRANSPOSED
  return load_matrices(tile + SLOT(2 * deeper + LANE % 8, 2 * word, (first + more + later) / 2, 0));
#else
  return load_matrices(tile + SLOT(first + later + LANE % 8, more, word + deeper, 0));
#endif
#endif
}
