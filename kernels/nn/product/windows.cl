// The im2col matrix of a tensor, which is never formed: a row for each output cell, and a column
// for each tap and channel. The sum of a row's corner and a column's tap is a place in the tensor:
// x, y, z and the element's index. Needs tensor.cl and pipeline.cl.
// Build options: AXES, 2 or 3; POINTWISE, 1 if the matrix is the tensor itself; INPUT, the tensor's
// storage; UNIT, as in copy_unit.

typedef struct {
  View view;
  Window window;
  Divisor out_x, out_y, out_z, taps_y, taps_z, channels;  // the channels of a group
  uint cells, depth;                                      // the rows and columns
} Windows;

#define NOWHERE (-(1 << 30))

// The sample (.w) and the place of an output cell.
int4 output_at(Windows w, uint cell) {
  const int3 at = unflatten_by(cell, w.out_y, w.out_z);
  if (AXES == 2) return (int4)(0, at.y, at.z, at.x);
  const uint sample = quotient(at.x, w.out_x);
  return (int4)(at.x - sample * w.out_x.value, at.y, at.z, sample);
}

// An index may wrap below zero, and comes back with the tap.
int4 corner_at(Windows w, int4 output, bool exists) {
  int3 corner = corner_of(w.window, output.xyz);
  if (AXES == 2) corner.x = 0;
  return (int4)(corner.xy, exists ? corner.z : NOWHERE, element(w.view, output.w, corner));
}

// Past the last row, the last again.
int4 pointwise_corner(Windows w, uint cell) {
  return (int4)(0, 0, 0, w.view.offset + min(cell, w.cells - 1) * w.view.pitch);
}

int4 tap_at(Windows w, uint column) {
  if (POINTWISE) return (int4)(0, 0, column < w.depth ? 0 : NOWHERE, column);
  const uint index = quotient(column, w.channels);
  int3 tap = unflatten_by(index, w.taps_y, w.taps_z) * TRIPLE(w.window.dilation);
  if (AXES == 2) tap.x = 0;
  const uint cell = ((uint)tap.x * w.view.size[1] + tap.y) * w.view.size[2] + tap.z;
  return (int4)(tap.xy, column < w.depth ? tap.z : NOWHERE,
                cell * w.view.pitch + column - index * w.channels.value);
}

uint4 place_of(int4 corner, int4 tap) {
  return as_uint4(corner) + as_uint4(tap);
}

int exists(Windows w, uint4 place) {
  if (POINTWISE) return place.z == 0;
  return (AXES == 2 || place.x < (uint)w.view.size[0]) & (place.y < (uint)w.view.size[1]) &
         (place.z < (uint)w.view.size[2]);
}

// Copies `count` units, `apart` lines from each other. CORNER(i) is read for several at once, or
// each would wait for the store before it.
#define COPY_WINDOWS(tile, line, apart, word, count, w, in, CORNER, tap, next)                 \
  _Pragma("unroll") for (int first = 0; first < (count); first += 8) {                         \
    int4 held[8];                                                                              \
    _Pragma("unroll") for (int i = first; i < first + 8 && i < (count); ++i) held[i - first] = \
        CORNER(i);                                                                             \
    _Pragma("unroll") for (int i = first; i < first + 8 && i < (count); ++i) copy_window_unit( \
        (tile) + SLOT(line, i * (apart), word, ROWS), w, in, held[i - first], tap, next);      \
  }

// `next` is the tap of the column after `tap`.
void copy_window_unit(local float* to, Windows w, global const float* in, int4 corner, int4 tap,
                      int4 next) {
  const uint4 first = place_of(corner, tap), second = place_of(corner, next);
  copy_unit(UNIT, to, INPUT, in, (uint2)(first.w, second.w),
            (int2)(exists(w, first), exists(w, second)));
}
