// Sites sorted into the bins of a periodic cell, and the search for those near a box, as in
// src/field/periodic/bins.hpp.

#define FRACTION_UNIT 0x1p-32f

typedef struct {
  float edges[12], reciprocal[12], axes[12];  // three rows of four each
  int size[4];
} Bins;

#define ENTRY(rows, i, j) (rows)[4 * (i) + (j)]
#define ROW(rows, i) ((float3)(ENTRY(rows, i, 0), ENTRY(rows, i, 1), ENTRY(rows, i, 2)))
// The sum of the rows, each times its weight.
#define WEIGHTED_ROWS(weights, rows) \
  ((weights).x * ROW(rows, 0) + (weights).y * ROW(rows, 1) + (weights).z * ROW(rows, 2))

// From `b` to the nearest image of `a`, along the local axes, where the edges are triangular.
float3 offset_between(Bins bins, uint3 a, uint3 b) {
  const float3 f = convert_float3(as_int3(a - b));
#define EDGE(i, j) (ENTRY(bins.edges, i, j) * FRACTION_UNIT)
  return (float3)(f.x * EDGE(0, 0), mad(f.x, EDGE(0, 1), f.y * EDGE(1, 1)),
                  mad(f.x, EDGE(0, 2), mad(f.y, EDGE(1, 2), f.z * EDGE(2, 2))));
}

typedef struct {
  float3 middle, width, slack;  // the box's centre in bins, a bin in fractions, and a margin in Å
  int3 first, count;
  float cutoff_squared;
  bool culls;
} Search;

Search start_search(Bins bins, uint3 centre, float3 half_sides, float cutoff) {
  const int3 size = (int3)(bins.size[0], bins.size[1], bins.size[2]);
  const float3 sizes = convert_float3(size);
#define REACH(i) \
  (cutoff * ENTRY(bins.reciprocal, i, 3) + dot(fabs(ROW(bins.reciprocal, i)), half_sides))
  const float3 reach = fmin((float3)(REACH(0), REACH(1), REACH(2)), 1.0f) * sizes;
  Search search;
  search.middle = convert_float3(centre) * FRACTION_UNIT * sizes;
  search.width = 1.0f / sizes;
  search.slack = half_sides + 0.5f * (fabs(ROW(bins.edges, 0)) * search.width.x +
                                      fabs(ROW(bins.edges, 1)) * search.width.y);
  search.first = convert_int3(floor(search.middle - reach));
  search.count = convert_int3(floor(search.middle + reach)) + 1 - search.first;
  search.cutoff_squared = cutoff * cutoff;
  // Where the search laps the cell, a column stands for two of its images, so none is culled.
  search.culls = search.count.x <= size.x && search.count.y <= size.y;
  search.count = min(search.count, size);
  return search;
}

// For a bin from -2 size up to 3 size.
int wrap_bin(int bin, int size) {
  bin += bin < 0 ? 2 * size : bin >= 2 * size ? -size : 0;
  return bin >= size ? bin - size : bin;
}

// Atoms `first` up to `end` of a column, counting on from its start again past its end.
typedef struct {
  uint first, end, column_end, column_length;
} Run;

uint atom_of(Run run, uint n) {
  return n < run.column_end ? n : n - run.column_length;
}

// The atoms to visit in column (i, j) of the search.
Run column_run(Bins bins, global const uint* starts, Search search, int i, int j) {
  const int2 column = search.first.xy + (int2)(i, j);
  const int depth = bins.size[2];
  int first = search.first.z, count = search.count.z;
  Run run = {0, 0, 0, 0};
  if (search.culls) {
    const float2 f = (convert_float2(column) + 0.5f - search.middle.xy) * search.width.xy;
    const float3 d = f.x * ROW(bins.edges, 0) + f.y * ROW(bins.edges, 1);
    const float2 gap = fmax(fabs(d.xy) - search.slack.xy, 0.0f);
    const float left = search.cutoff_squared - dot(gap, gap);
    if (left <= 0.0f) return run;
    const float per_z = ENTRY(bins.reciprocal, 2, 2), turns = d.z * per_z;
    const float middle = search.middle.z - (turns - trunc(turns)) * depth;
    const float reach = fmin((left * root(left) + search.slack.z) * per_z, 0.99f) * depth;
    first = (int)floor(middle - reach);
    count = min((int)floor(middle + reach) + 1 - first, depth);
  }
  starts +=
      (wrap_bin(column.x, bins.size[0]) * bins.size[1] + wrap_bin(column.y, bins.size[1])) * depth;
  first = wrap_bin(first, depth);
  run.first = starts[first];
  run.column_end = starts[depth];
  run.column_length = run.column_end - starts[0];
  run.end = first + count > depth ? starts[first + count - depth] + run.column_length
                                  : starts[first + count];
  return run;
}
