// The pipeline of a tiled matrix product, for every precision. A work-group computes ROWS by
// COLUMNS sums in registers, in steps of DEPTH. Local memory is a ring of STAGES pairs of tiles:
// while one pair is multiplied, the others are on their way. Needs storage.cl.
//
// Build options: ROWS, COLUMNS, STAGES; ROW_BYTES, of one step's depth; TILE, the storage of the
// tiles; ENGINE; and TRANSPOSED, if the depth is the slow axis of both tiles.
//
// The engine's file follows this one, and defines
//   slot(line, word, extent)   where a float of a tile of `extent` rows or columns lies. A line is
//   a
//                              row or column, or if TRANSPOSED a depth; words run along it.
//   TILE_FLOATS(extent)        the size of such a tile
//   SUMS, RUN, row_of, column_of   a work-item's sums, of which RUN are adjacent columns
//   start_product, end_product     one step, before and after the next copies are issued

#define PORTABLE 0
#define ASYNC_COPIES 1
#define WARPS 2
#define WARPGROUPS 3

#define ITEM ((uint)get_local_id(0))
#define PER_FLOAT (TILE == FLOAT32 ? 1 : 2)
#define ROW_FLOATS (ROW_BYTES / 4)
#define DEPTH (ROW_FLOATS * PER_FLOAT)
#define STAGE_FLOATS (TILE_FLOATS(ROWS) + TILE_FLOATS(COLUMNS))
// The slot of line + more, in a form where a constant `more` becomes a constant offset. Layouts
// repeat every eight lines.
#define SLOT(line, more, word, extent) \
  (slot((line) + (more) % 8, word, extent) + slot((more) / 8 * 8, 0, extent))
#define ADDRESS(pointer) ((uint)(size_t)(pointer))

// An instruction that only an edited program may hold (src/device/opencl/program.cpp).
#define ON_HOPPER "//sm_90a "

#if ENGINE == WARPGROUPS
#define DECLARE_TILES                                                             \
  uint address;                                                                   \
  asm volatile(ON_HOPPER ".shared .align 1024 .f32 tiles[%1]; mov.u32 %0, tiles;" \
               : "=r"(address)                                                    \
               : "n"(STAGES * STAGE_FLOATS));                                     \
  local float* const tiles = (local float*)(size_t)address
#define PUBLISH_COPIES() asm volatile(ON_HOPPER "fence.proxy.async.shared::cta;" ::: "memory")
#else
#define DECLARE_TILES                              \
  local float4 storage[STAGES * STAGE_FLOATS / 4]; \
  local float* const tiles = (local float*)storage
#define PUBLISH_COPIES()
#endif

#if ENGINE == PORTABLE
#define COPY(type, bytes, cache, to, from, inside) \
  *(local type*)(to) = (inside) ? *(global const type*)(from) : (type)(0)
#define COMMIT_COPIES()
#define AWAIT_COPIES(pending)
#define PREFETCH(pointer)
#else
// cp.async bypasses the registers, and fills with zeros what it does not read.
#define COPY(type, bytes, cache, to, from, inside)                                                \
  asm volatile("cp.async." cache ".shared.global [%0], [%1], " #bytes ", %2;" ::"r"(ADDRESS(to)), \
               "l"((ulong)(from)), "r"((inside) ? bytes : 0)                                      \
               : "memory")
#define COMMIT_COPIES() asm volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_COPIES(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")
#define PREFETCH(pointer) asm volatile("prefetch.global.L2 [%0];" ::"l"((ulong)(pointer)))
#endif

// The floats of a tile that a work-item fills at once: 16 bytes, or one where a tensor is not
// aligned for that and its values are gathered.
#define UNIT(gathers) ((gathers) ? 1 : 4)

// Fills a unit from `index.x` on, or with zeros. If two 16-bit values are gathered, `.y` is the
// second's. Only tiles of floats take another storage without gathering.
void copy_unit(bool gathers, local float* to, int storage, global const float* from, uint2 index,
               int2 inside) {
  if (gathers && (TILE != FLOAT32 || storage != TILE)) {
    // Loads with no branch round them can all be in flight at once.
    const float first = load1(storage, from, inside.x ? index.x : 0), x = inside.x ? first : 0.0f;
    const float second = load1(storage, from, inside.y ? index.y : 0), y = inside.y ? second : 0.0f;
    *(local uint*)to = TILE == FLOAT32 ? as_uint(x) : pack(TILE, (float2)(x, y));
  } else if (gathers) {
    COPY(uint, 4, "ca", to, from + index.x, inside.x);
  } else if (storage != TILE) {
    *(local float4*)to = inside.x ? load4(storage, from, index.x) : (float4)(0.0f);
  } else {
    COPY(uint4, 16, "cg", to, (global const ushort*)from + (size_t)index.x * (2 / PER_FLOAT),
         inside.x);
  }
}

// Adds the products of the steps from `first` to `end` to `sums`. FETCH(step, to) issues the copies
// of one step's pair of tiles, with a barrier before each if `fenced`. The tiles are free
// afterwards.
#define RUN_PIPELINE(tiles, first, end, sums, FETCH, fenced)                             \
  _Pragma("unroll 1") for (uint ahead = 0; ahead < STAGES - 1; ++ahead) {                \
    if (fenced) barrier(CLK_LOCAL_MEM_FENCE);                                            \
    if ((first) + ahead < (end)) FETCH((first) + ahead, (tiles) + ahead * STAGE_FLOATS); \
    COMMIT_COPIES();                                                                     \
  }                                                                                      \
  for (uint step = (first) + STAGES - 1, ready = 0, spent = (STAGES - 1) * STAGE_FLOATS; \
       step < (end) + STAGES - 1; ++step) {                                              \
    AWAIT_COPIES(STAGES - 2);                                                            \
    PUBLISH_COPIES();                                                                    \
    barrier(CLK_LOCAL_MEM_FENCE);                                                        \
    start_product((tiles) + ready, sums);                                                \
    if (step < (end)) FETCH(step, (tiles) + spent);                                      \
    COMMIT_COPIES();                                                                     \
    end_product((tiles) + ready, sums);                                                  \
    spent = ready;                                                                       \
    ready = ready == (STAGES - 1) * STAGE_FLOATS ? 0 : ready + STAGE_FLOATS;             \
  }                                                                                      \
  barrier(CLK_LOCAL_MEM_FENCE)
