// The periodic near field on a grid of any skew, [a][b][c]. A work-group of 32 owns a tile of
// 4 x 4 x 8 points, and each work-item four of them along a. In each round the work-items load an
// atom each, those within the cutoff of the tile are compacted into local memory in order, and
// every work-item adds them to its points. That last step is arithmetic, and the bound. Needs
// common.cl, near.cl, keep.cl, walk.cl, gather_nodes.cl, ewald_mesh.cl and bins.cl. Build options:
// NEAR; MESH, which is 1 to interpolate the far field, and 0 if `values` hold it.

#define OWN_POINTS 4
#define TILE_SHAPE ((int3)(OWN_POINTS, 4, 8))

typedef struct {
  ulong origin[4], steps[12];
  float local_steps[12];
  int size[4];
} CellLattice;

// At twice the indices, so that a tile's centre has some.
uint3 at_halves(CellLattice grid, int3 halves) {
#define FINE(rows, i) ((ulong3)(ENTRY(rows, i, 0), ENTRY(rows, i, 1), ENTRY(rows, i, 2)))
#define HALF_STEP(i) as_ulong3(as_long3(FINE(grid.steps, i)) / 2)
  const ulong3 fine = FINE(grid.origin, 0) + (ulong)halves.x * HALF_STEP(0) +
                      (ulong)halves.y * HALF_STEP(1) + (ulong)halves.z * HALF_STEP(2);
  return convert_uint3((fine + (1ul << 31)) >> 32);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void ewald_grid(
    global const uint4* restrict atoms, global const uint* restrict starts, Bins bins, Near near,
    Law law, Mesh mesh, global const float* window, global const float* potential, CellLattice grid,
    global float* values) {
  local Walk walk;
  local float4 staged[GROUP];
  const int item = get_local_id(0);
  const int3 size = (int3)(grid.size[0], grid.size[1], grid.size[2]);
  const int3 corner = unflatten(get_group_id(0), (size + TILE_SHAPE - 1) / TILE_SHAPE) * TILE_SHAPE;
  const int3 own = corner + unflatten(item, TILE_SHAPE);
  const uint3 centre = at_halves(grid, 2 * corner + TILE_SHAPE - 1);
  const float3 half_tile = 0.5f * convert_float3(TILE_SHAPE - 1);
  const float3 half_sides = half_tile.x * fabs(ROW(grid.local_steps, 0)) +
                            half_tile.y * fabs(ROW(grid.local_steps, 1)) +
                            half_tile.z * fabs(ROW(grid.local_steps, 2));
  // Offsets are turned so that x runs along a, and a work-item's points share the rest of r².
  const float step = length(ROW(grid.local_steps, 0));
  const float3 x = ROW(grid.local_steps, 0) / step,
               z = normalize(cross(x, ROW(grid.local_steps, 1))), y = cross(z, x);
#define TURNED(v) ((float3)(dot(v, x), dot(v, y), dot(v, z)))
  const float3 unturned = WEIGHTED_ROWS(convert_float3(own - corner) - half_tile, grid.local_steps);
  const float3 place = TURNED(unturned);
  float sum[OWN_POINTS];
#pragma unroll
  for (int p = 0; p < OWN_POINTS; ++p) sum[p] = 0.0f;

  // A column whose run wraps counts as two.
  const Search search = start_search(bins, centre, half_sides, sqrt(near.cutoff_squared));
  const int runs = NEAR ? 2 * search.count.x * search.count.y : 0;
  for (int runs_done = 0; runs_done < runs; runs_done += GROUP) {
    uint2 range = (uint2)(0);
    if (runs_done + item < runs) {
      const int column = (runs_done + item) / 2;
      const Run run =
          column_run(bins, starts, search, column / search.count.y, column % search.count.y);
      range = item % 2 == 0
                  ? (uint2)(run.first, min(run.end, run.column_end))
                  : (uint2)(run.column_end, max(run.end, run.column_end)) - run.column_length;
    }
    const uint count = start_walk(&walk, range, min(runs - runs_done, GROUP));
    int cursor = 0;
    for (uint done = 0; done < count; done += GROUP) {
      const uint4 atom =
          done + item < count ? atoms[walk_atom(&walk, done + item, &cursor)] : (uint4)(0);
      const float3 at = offset_between(bins, atom.xyz, centre),
                   gap = fmax(fabs(at) - half_sides, 0.0f);
      const bool keep = as_float(atom.w) != 0.0f && dot(gap, gap) < near.cutoff_squared;
      const uint2 kept = count_kept(&walk.kept, keep);
      if (keep) staged[kept.x] = (float4)(TURNED(at), as_float(atom.w));
      barrier(CLK_LOCAL_MEM_FENCE);
      forget_kept(&walk.kept);
#pragma unroll 2
      for (uint i = 0; i < kept.y; ++i) {
        const float4 source = staged[i];
        const float3 d = place - source.xyz;
        const float across = mad(d.y, d.y, d.z * d.z);
#pragma unroll
        for (int p = 0; p < OWN_POINTS; ++p) {
          const float along = mad((float)p, step, d.x);
          sum[p] = add_near(near, law, mad(along, along, across), source.w, sum[p]);
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }

#pragma unroll
  for (int p = 0; p < OWN_POINTS; ++p) {
    if (any(own + (int3)(p, 0, 0) >= size)) continue;
    global float* value = values + ((own.x + p) * size.y + own.y) * size.z + own.z;
    *value =
        sum[p] +
        (MESH ? mesh_at(mesh, window, potential, at_halves(grid, 2 * (own + (int3)(p, 0, 0)))).w
              : *value);
  }
}
