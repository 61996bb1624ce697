// The weight gradient as an implicit GEMM, im2col(input)ᵀ x output gradient: the rows are taps by
// channels, the columns filters, and the depth output cells. The depth is split to fill the device,
// and the parts go to [part][group][row][filter] for add_parts.cl.
// A TRANSPOSED product of product/pipeline.cl. Build options: GRADIENT and GRADIENT_UNIT, which are
// to the output gradient what INPUT and UNIT are to the input.

typedef struct {
  Windows in;
  View gradient;
  uint filters;  // of a group
  Divisor groups, column_tiles, row_tiles;
  uint split_steps, pieces;
} Problem;

typedef struct {
  Problem p;
  global const float *in, *gradient;
  global float* parts;
} Operands;

typedef struct {
  uint matrix, group, first_row, first_filter, rows, first_step, end_step;
  bool is_part;  // of sums that this launch joins
} Work;

// Consecutive pieces read the same cells, for cache reuse.
Work work_at(Operands o, uint index) {
  const int3 block = unflatten_by(index, o.p.column_tiles, o.p.row_tiles);
  const uint split = quotient(block.x, o.p.groups), first = split * o.p.split_steps;
  const Work w = {block.x,
                  block.x - split * o.p.groups.value,
                  block.z * ROWS,
                  block.y * COLUMNS,
                  o.p.in.depth - block.z * ROWS,
                  first,
                  min(first + o.p.split_steps, (o.p.in.cells + DEPTH - 1) / DEPTH),
                  false};
  return w;
}

// A work-item always copies the same unit of a line.
#define IN_ACROSS (ROWS / PER_FLOAT / UNIT)
#define IN_DOWN (FETCHERS / IN_ACROSS)
#define GRADIENT_ACROSS (COLUMNS / PER_FLOAT / GRADIENT_UNIT)
#define GRADIENT_DOWN (FETCHERS / GRADIENT_ACROSS)
#define SHARES_CORNERS !POINTWISE
#define LOCATES_EACH_STEP !POINTWISE
#define GATHERS (UNIT == 1 || GRADIENT_UNIT == 1)

typedef struct {
  int4 tap, next;
} Fetcher;

// Each cell is located once, a step ahead, for all the work-items that copy from its window.
void locate_step(Windows in, uint step, local int4* corners) {
  const uint cell = step * DEPTH + FETCHER;
  if (!POINTWISE && FETCHER < DEPTH)
    corners[cell % (2 * DEPTH)] = corner_at(in, output_at(in, cell), cell < in.cells);
}

Fetcher begin_fetch(Operands o, Work w, local int4* corners) {
  locate_step(o.p.in, w.first_step, corners);
  const uint row = w.first_row + FETCHER % IN_ACROSS * UNIT * PER_FLOAT;
  const int4 shift = (int4)(0, 0, 0, w.group * o.p.in.channels.value);
  const Fetcher f = {tap_at(o.p.in, row) + shift, tap_at(o.p.in, row + 1) + shift};
  return f;
}

void fetch_step(Operands o, Work w, const Fetcher* f, local int4* corners, uint step,
                local float* to) {
  const uint word = FETCHER % GRADIENT_ACROSS * GRADIENT_UNIT,
             filter = w.first_filter + word * PER_FLOAT;
  const uint cell = step * DEPTH + FETCHER / GRADIENT_ACROSS;
  const uint first =
      o.p.gradient.offset + cell * o.p.gradient.pitch + w.group * o.p.filters + filter;
#pragma unroll
  for (int i = 0; i < DEPTH; i += GRADIENT_DOWN) {
    if (GRADIENT_DOWN > DEPTH && FETCHER / GRADIENT_ACROSS >= DEPTH) continue;
    const uint index = first + i * o.p.gradient.pitch;
    const int inside = cell + i < o.p.in.cells;
    copy_unit(GRADIENT_UNIT,
              to + TILE_FLOATS(ROWS) + SLOT(FETCHER / GRADIENT_ACROSS, i, word, COLUMNS), GRADIENT,
              o.gradient, (uint2)(index, index + 1),
              (int2)(inside & (filter < o.p.filters), inside & (filter + 1 < o.p.filters)));
  }
#define LINE(i) (FETCHER / IN_ACROSS + (i)*IN_DOWN)
#define CORNER(i)                                               \
  (POINTWISE ? pointwise_corner(o.p.in, step * DEPTH + LINE(i)) \
             : corners[step % 2 * DEPTH + LINE(i)])
  if (IN_DOWN <= DEPTH || FETCHER / IN_ACROSS < DEPTH) {
    COPY_WINDOWS(to, FETCHER / IN_ACROSS, IN_DOWN, FETCHER % IN_ACROSS * UNIT,
                 (DEPTH + IN_DOWN - 1) / IN_DOWN, o.p.in, o.in, CORNER, f->tap, f->next);
  }
  locate_step(o.p.in, step + 1, corners);
}

bool join_splits(Operands o, Work w, float* sums, local uint* word) {
  return true;
}

void finish_slice(Operands o, Work w, local const float* staged, uint first, Phase phase) {
  global float* const to =
      o.parts + (w.matrix * o.p.in.depth + w.first_row + first) * o.p.filters + w.first_filter;
  const uint end = min((uint)STAGED_ROWS, w.rows - first);
  await(phase);
  FOR_MY_COLUMNS(column) {
    for (uint row = FINISHER / OUT_ACROSS; row < end && w.first_filter + column < o.p.filters;
         row += OUT_DOWN)
      LANES(to + row * o.p.filters + column) = staged_sums(staged, row, column);
  }
}

void run_product(Operands o, local float* tiles);

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void weight_gradient(
    Problem p, global const float* restrict in, global const float* restrict gradient,
    global float* restrict parts) {
  DECLARE_TILES;
  const Operands all = {p, in, gradient, parts};
  run_product(all, tiles);
}
