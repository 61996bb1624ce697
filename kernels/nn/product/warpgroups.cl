// The engine of NVIDIA's Hopper: wgmma, in which four warps multiply 64 rows by all the columns,
// straight from local memory and while the next copies are issued. Needs pipeline.cl and
// fragments.cl, with SPAN equal to COLUMNS.

// The accumulators, as operands and as the text that names them.
#define OPERANDS_4(s) "+f"((s)[0]), "+f"((s)[1]), "+f"((s)[2]), "+f"((s)[3])
#define OPERANDS_32(s) OPERANDS_4(s), OPERANDS_4(s + 4), OPERANDS_4(s + 8), OPERANDS_4(s + 12)
#define OPERANDS_64(s) OPERANDS_32(s), OPERANDS_32(s + 16)
#define OPERANDS_128(s) OPERANDS_64(s), OPERANDS_64(s + 32)
#define TEN(n) \
  "%" #n "0,%" #n "1,%" #n "2,%" #n "3,%" #n "4,%" #n "5,%" #n "6,%" #n "7,%" #n "8,%" #n "9,"
#define THIRTY(a, b, c) TEN(a) TEN(b) TEN(c)
#define NAMES_32 TEN() "%10,%11,%12,%13,%14,%15"
#define NAMES_64 THIRTY(, 1, 2) "%30,%31"
#define NAMES_128 THIRTY(, 1, 2) THIRTY(3, 4, 5) "%60,%61,%62,%63"

// The instruction up to its accumulators, and their operands.
#if TILE == FLOAT32
#define FACTORS "k8.f32.tf32.tf32"
#elif TILE == FLOAT16
#define FACTORS "k16.f32.f16.f16"
#else
#define FACTORS "k16.f32.bf16.bf16"
#endif
#define WGMMA \
  ON_HOPPER "wgmma.mma_async.sync.aligned.m64n%[n]" FACTORS " {" JOIN(NAMES_, SPAN) "}, "
#define ACCUMULATORS(block) JOIN(OPERANDS_, SPAN)(sums + (block)*SPAN / 2)

#ifdef TRANSPOSED
#define FLIPS "1, 1"
#define AT_DEPTH(word) (2 * (word)*ROW_FLOATS)
#else
#define FLIPS "0, 0"
#define AT_DEPTH(word) (word)
#endif

// The value of a warp's first lane, which the compiler then knows all lanes to share.
uint uniform(uint value) {
  asm("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(value));
  return value;
}

// A matrix descriptor: the address, the bytes to the next panel and to the next eight lines, each
// in units of 16, and the swizzle.
ulong describe(uint address) {
  return upsample((uint)(ROW_BYTES / 2 | (ROW_BYTES == 128 ? 1u : 2u) << 30),
                  address / 16 + (DEPTH * ROW_BYTES / 16 << 16));
}

void start_product(local const float* tiles, float* sums) {
#if TILE == FLOAT32
  // The rows go through registers, to be rounded.
  uint4 a[ROW_FLOATS / 8][BLOCKS];
#pragma unroll
  for (int n = 0; n < ROW_FLOATS / 8 * BLOCKS; ++n)
    a[n / BLOCKS][n % BLOCKS] =
        rounded(load_fragment(tiles, FIRST_ROW, 16 * DOWN * (n % BLOCKS), n / BLOCKS * 8, false));
#endif
  const uint ring = ADDRESS(tiles) & 0x3FFF0,
             rows = ring + 4 * TILE_FLOATS(MULTIPLIERS > 128 ? uniform(ITEM / 128) * 64 : 0);
  asm volatile(ON_HOPPER "wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int word = 0; word < ROW_FLOATS; word += 8) {
#pragma unroll
    for (int i = 0; i < BLOCKS; ++i) {
      const ulong b = describe(ring + 4 * (TILE_FLOATS(ROWS) + AT_DEPTH(word)));
#if TILE == FLOAT32
      const uint4 r = a[word / 8][i];
      asm volatile(
          WGMMA "{%[x], %[y], %[z], %[w]}, %[b], 1, 1, 1;"
          : ACCUMULATORS(i)
          : [n] "n"(SPAN), [x] "r"(r.x), [y] "r"(r.y), [z] "r"(r.z), [w] "r"(r.w), [b] "l"(b));
#else
      const ulong a = describe(rows + 4 * (TILE_FLOATS(16 * DOWN * i) + AT_DEPTH(word)));
      asm volatile(WGMMA "%[a], %[b], 1, 1, 1, " FLIPS ";"
                   : ACCUMULATORS(i)
                   : [n] "n"(SPAN), [a] "l"(a), [b] "l"(b));
#endif
    }
  }
  asm volatile(ON_HOPPER "wgmma.commit_group.sync.aligned;" ::: "memory");
}

// The operands keep the compiler from reading the sums any earlier.
void end_product(local const float* tiles, float* sums) {
#pragma unroll
  for (int i = 0; i < BLOCKS; ++i) {
    asm volatile(ON_HOPPER "wgmma.wait_group.sync.aligned 0;" : ACCUMULATORS(i)::"memory");
  }
}
