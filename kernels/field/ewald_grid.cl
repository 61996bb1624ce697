// The periodic near field on a grid of any skew, [a][b][c]. 32 work-items share a tile of 4 x 4 x 8
// points, and each holds four along a. They all search the bins for the whole tile, so their reads
// are broadcasts and their branches agree, with no local memory.
// Needs common.cl, near.cl, gather_nodes.cl, ewald_mesh.cl and bins.cl. Build options: GROUP; NEAR;
// MESH, which is 1 to interpolate the far field, and 0 if `values` hold it.

#define DEPTH 4
#define TILE_SHAPE ((int3)(DEPTH, 4, 8))

typedef struct {
  ulong origin[4], steps[3][4];
  float local_steps[3][4];
  int size[4];
} CellLattice;

// At twice the indices, so that a tile's centre has some.
uint3 at_halves(CellLattice grid, int3 halves) {
#define FINE(row) ((ulong3)((row)[0], (row)[1], (row)[2]))
#define HALF_STEP(i) as_ulong3(as_long3(FINE(grid.steps[i])) / 2)
  const ulong3 fine = FINE(grid.origin) + (ulong)halves.x * HALF_STEP(0) +
                      (ulong)halves.y * HALF_STEP(1) + (ulong)halves.z * HALF_STEP(2);
  return convert_uint3((fine + (1ul << 31)) >> 32);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void ewald_grid(
    global const uint4* restrict atoms, global const uint* restrict starts, Bins bins, Near near,
    Law law, Mesh mesh, global const float* window, global const float* potential, CellLattice grid,
    global float* values) {
  const int3 size = (int3)(grid.size[0], grid.size[1], grid.size[2]);
  const int3 corner =
      unflatten(get_global_id(0) / 32, (size + TILE_SHAPE - 1) / TILE_SHAPE) * TILE_SHAPE;
  const int3 own = corner + unflatten(get_global_id(0) % 32, TILE_SHAPE);
  if (any(own >= size)) return;

  const float3 half_tile = 0.5f * convert_float3(TILE_SHAPE - 1);
  const float3 half_sides = half_tile.x * fabs(ROW(grid.local_steps, 0)) +
                            half_tile.y * fabs(ROW(grid.local_steps, 1)) +
                            half_tile.z * fabs(ROW(grid.local_steps, 2));
  const float3 place = WEIGHTED_ROWS(convert_float3(own - corner) - half_tile, grid.local_steps);
  const uint3 centre = at_halves(grid, 2 * corner + TILE_SHAPE - 1);
  float3 points[DEPTH];
  float sum[DEPTH];
#pragma unroll
  for (int p = 0; p < DEPTH; ++p) {
    points[p] = place + (float)p * ROW(grid.local_steps, 0);
    sum[p] = 0.0f;
  }

  const Search search = start_search(bins, centre, half_sides, sqrt(near.cutoff_squared));
  for (int i = 0; NEAR && i < search.count.x; ++i) {
    for (int j = 0; j < search.count.y; ++j) {
      const Run run = column_run(bins, starts, search, i, j);
      for (uint n = run.first; n < run.end; ++n) {
        const uint4 atom = atoms[atom_of(run, n)];
        const float3 at = offset_between(bins, atom.xyz, centre);
        const float3 gap = fmax(fabs(at) - half_sides, 0.0f);
        if (mad(gap.x, gap.x, mad(gap.y, gap.y, gap.z * gap.z)) >= near.cutoff_squared) continue;
#pragma unroll
        for (int p = 0; p < DEPTH; ++p) {
          const float3 d = points[p] - at;
          sum[p] = add_near(near, law, mad(d.x, d.x, mad(d.y, d.y, d.z * d.z)), as_float(atom.w),
                            sum[p]);
        }
      }
    }
  }

#pragma unroll
  for (int p = 0; p < DEPTH; ++p) {
    if (own.x + p >= size.x) continue;
    global float* value = values + ((own.x + p) * size.y + own.y) * size.z + own.z;
    *value =
        sum[p] +
        (MESH ? mesh_at(mesh, window, potential, at_halves(grid, 2 * (own + (int3)(p, 0, 0)))).w
              : *value);
  }
}
