// What the parts of a tiled matrix product share, in every precision. A work-group computes ROWS by
// COLUMNS sums in registers, in steps of DEPTH. Local memory has a ring of STAGES pairs of tiles:
// while one pair is multiplied, the others are on their way. Needs storage.cl.
//
// Build options: ROWS, COLUMNS, STAGES; ROW_BYTES, of one step's depth; TILE, the storage of the
// tiles; ENGINE; TRANSPOSED, if the depth is the slow axis of both tiles; and the schedule's roles.
//
// An engine (lanes.cl, warps.cl or warpgroups.cl) defines
//   slot(line, word, extent)        where a float of a tile of `extent` rows or columns lies: a
//                                   line is one of those, or if TRANSPOSED a depth
//   TILE_FLOATS(extent)             the size of such a tile
//   SUMS, RUN, row_of, column_of    a work-item's sums, of which RUN are adjacent columns
//   start_product, end_product      one step, before and after the next copies are issued
// A product (convolution.cl or weight_gradient.cl) defines
//   Operands, Work, work_at         its arguments, and one tile over one range of steps
//   Fetcher, begin_fetch, fetch_step  the copies of a tile, and of one step
//   SHARES_CORNERS, LOCATES_EACH_STEP whether fetchers share a table, and renew it at each step
//   GATHERS                         whether they store some values themselves
//   join_splits                     leaves the whole sums, or returns false if they are another's
//   finish_slice                    the epilogue
// A schedule (in_step.cl or by_role.cl) comes last, and defines run_product with those.

#define PORTABLE 0
#define ASYNC_COPIES 1
#define WARPS 2
#define WARPGROUPS 3

// A work-item's number in each role. Without the option FETCHERS, all have every role in turn.
#define ITEM ((uint)get_local_id(0))
#ifdef FETCHERS
#define BY_ROLE 1
#define MULTIPLIERS (GROUP - FETCHERS - FINISHERS)
#define FETCHER ((ITEM - MULTIPLIERS) % FETCHERS)
#define FINISHER ((ITEM - MULTIPLIERS - FETCHERS) % FINISHERS)
#define SYNC(name, count) asm volatile("bar.sync " #name ", %0;" ::"n"(count) : "memory")
#else
#define BY_ROLE 0
#define MULTIPLIERS GROUP
#define FETCHERS GROUP
#define FINISHERS GROUP
#define FETCHER ITEM
#define FINISHER ITEM
#define SYNC(name, count) barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
#define SYNC_MULTIPLIERS() SYNC(1, MULTIPLIERS)
#define SYNC_FETCHERS() SYNC(2, FETCHERS)
#define SYNC_FINISHERS() SYNC(3, FINISHERS)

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

// The ring, then by role the staged sums, then a table of corners, a word and the barriers.
#define CORNERS_AT (STAGES * STAGE_FLOATS + BY_ROLE * ROWS * STAGED_PITCH)
#define WORD_AT (CORNERS_AT + 4 * (ROWS > 2 * DEPTH ? ROWS : 2 * DEPTH))
#define LOCAL_FLOATS (WORD_AT + 8 + BY_ROLE * 4 * STAGES)

#if ENGINE == WARPGROUPS
#define DECLARE_TILES                                                             \
  uint address;                                                                   \
  asm volatile(ON_HOPPER ".shared .align 1024 .f32 tiles[%1]; mov.u32 %0, tiles;" \
               : "=r"(address)                                                    \
               : "n"(LOCAL_FLOATS));                                              \
  local float* const tiles = (local float*)(size_t)address
#define PUBLISH_COPIES() asm volatile(ON_HOPPER "fence.proxy.async.shared::cta;" ::: "memory")
#else
#define DECLARE_TILES                     \
  local float4 storage[LOCAL_FLOATS / 4]; \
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

// Fills `unit` floats of a tile from `index.x` on, or with zeros. A unit is 4 where a tensor is
// aligned for that. At 1 its values are gathered, and `.y` is for the second of two 16-bit ones.
// Tiles of 16 bits take another storage only so.
void copy_unit(int unit, local float* to, int storage, global const float* from, uint2 index,
               int2 inside) {
  global const ushort* const first = (global const ushort*)from + (size_t)index.x * (2 / PER_FLOAT);
  if (unit == 1 && (TILE != FLOAT32 || storage != TILE)) {
    const float2 pair = (float2)(load1(storage, from, index.x, inside.x),
                                 load1(storage, from, index.y, inside.y && TILE != FLOAT32));
    *(local uint*)to = TILE == FLOAT32 ? as_uint(pair.x) : pack(TILE, pair);
  } else if (storage != TILE) {
    *(local float4*)to = load4(storage, from, index.x, inside.x);
  } else if (unit == 1) {
    COPY(uint, 4, "ca", to, first, inside.x);
  } else if (unit == 2) {
    COPY(uint2, 8, "ca", to, first, inside.x);
  } else {
    COPY(uint4, 16, "cg", to, first, inside.x);
  }
}

// The phase of an mbarrier that a finisher must see end before it reads the staged sums.
typedef struct {
  uint barrier, parity;
} Phase;

void await(Phase phase) {
#if BY_ROLE
  asm volatile(
      "{.reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1; @!done bra "
      "again;}" ::"r"(phase.barrier),
      "r"(phase.parity)
      : "memory");
#endif
}
