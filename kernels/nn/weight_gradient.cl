// The weight gradient as an implicit GEMM, im2col(input)ᵀ x output gradient: the rows are taps by
// channels, the columns filters, and the depth output cells. The depth is split to fill the device,
// and the parts go to [part][group][row][filter] for add_parts.cl.
// Needs the files of product/, TRANSPOSED. Build options: GRADIENT and GRADIENT_GATHERS, which are
// to the output gradient what INPUT and GATHERS are to the input.

typedef struct {
  Windows in;
  View gradient;
  uint filters;  // of a group
  Divisor groups, column_tiles, row_tiles;
  uint split_steps;
} Problem;

// A work-item always copies the same unit of a line.
#define IN_ACROSS (ROWS / PER_FLOAT / UNIT(GATHERS))
#define IN_DOWN (GROUP / IN_ACROSS)
#define GRADIENT_ACROSS (COLUMNS / PER_FLOAT / UNIT(GRADIENT_GATHERS))

// Each cell is located once, a step ahead, for all the work-items that copy from its window.
void locate_step(Problem p, uint first_cell, local int4* corners) {
  const uint cell = first_cell + ITEM;
  if (ITEM < DEPTH)
    corners[cell % (2 * DEPTH)] = corner_at(p.in, output_at(p.in, cell), cell < p.in.cells);
}

void fetch_step(local float* to, Problem p, uint first_cell, global const float* in,
                local int4* corners, int4 tap, int4 next, global const float* gradient, uint group,
                uint first_filter) {
#define CORNER(i) corners[first_cell % (2 * DEPTH) + ITEM / IN_ACROSS + (i)*IN_DOWN]
  if (IN_DOWN <= DEPTH || ITEM / IN_ACROSS < DEPTH) {
    COPY_WINDOWS(to, ITEM / IN_ACROSS, IN_DOWN, ITEM % IN_ACROSS * UNIT(GATHERS),
                 (DEPTH + IN_DOWN - 1) / IN_DOWN, p.in, in, CORNER, tap, next);
  }
  const uint word = ITEM % GRADIENT_ACROSS * UNIT(GRADIENT_GATHERS),
             filter = first_filter + word * PER_FLOAT;
#pragma unroll
  for (int i = 0; i < DEPTH; i += GROUP / GRADIENT_ACROSS) {
    const uint line = ITEM / GRADIENT_ACROSS + i, cell = first_cell + line;
    if (GROUP / GRADIENT_ACROSS > DEPTH && line >= DEPTH) continue;
    const uint index = p.gradient.offset + cell * p.gradient.pitch + group * p.filters + filter;
    const int inside = cell < p.in.cells;
    copy_unit(GRADIENT_GATHERS,
              to + TILE_FLOATS(ROWS) + SLOT(ITEM / GRADIENT_ACROSS, i, word, COLUMNS), GRADIENT,
              gradient, (uint2)(index, index + 1),
              (int2)(inside & (filter < p.filters), inside & (filter + 1 < p.filters)));
  }
  locate_step(p, first_cell + DEPTH, corners);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void weight_gradient(
    Problem p, global const float* restrict in, global const float* restrict gradient,
    global float* restrict parts) {
  DECLARE_TILES;
  local int4 corners[2 * DEPTH];
  // Consecutive work-groups read the same cells, for cache reuse.
  const int3 block = unflatten_by(get_group_id(0), p.column_tiles, p.row_tiles);
  const uint split = quotient(block.x, p.groups), group = block.x - split * p.groups.value,
             first_filter = block.y * COLUMNS, first_row = block.z * ROWS;
  const uint first_step = split * p.split_steps,
             end_step = min(first_step + p.split_steps, (p.in.cells + DEPTH - 1) / DEPTH);

  const uint my_row = first_row + ITEM % IN_ACROSS * UNIT(GATHERS) * PER_FLOAT;
  const int4 shift = (int4)(0, 0, 0, group * p.in.channels.value);
  const int4 tap = tap_at(p.in, my_row) + shift, next = tap_at(p.in, my_row + 1) + shift;
  locate_step(p, first_step * DEPTH, corners);
  float sums[SUMS] = {0.0f};
#define FETCH(step, to) \
  fetch_step(to, p, (step)*DEPTH, in, corners, tap, next, gradient, group, first_filter)
  RUN_PIPELINE(tiles, first_step, end_step, sums, FETCH, true);

  parts += (block.x * p.in.depth + first_row) * p.filters + first_filter;
  for (uint first = 0; first < ROWS && first_row + first < p.in.depth; first += STAGED_ROWS) {
    stage_sums(tiles, sums, first);
    const uint end = min((uint)STAGED_ROWS, p.in.depth - first_row - first);
    FOR_MY_COLUMNS(column) {
      for (uint row = ITEM / OUT_ACROSS; row < end && first_filter + column < p.filters;
           row += OUT_DOWN)
        LANES(parts + (first + row) * p.filters + column) = staged_sums(tiles, row, column);
    }
    end_slice();
  }
}
