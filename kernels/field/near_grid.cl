// Near field of the fast method on a grid: a cutoff sum over a cell list, in a reproducible order.
// Atoms are 32-byte fixed-point records sorted by cell; `out` is [x][y][z] and holds the far field.
// A work-group owns a block of points, and each work-item a register tile (tile.cl). In each round:
//   1. every work-item loads one atom from the cells within the cutoff of the block (cells.cl);
//   2. those that can reach the block are compacted into local memory, in order (keep.cl);
//   3. every work-item adds each of them to all TILE of its points (near.cl).
// Step 3 is arithmetic: an rsqrt and DEGREE multiply-adds a pair, on one local read for TILE pairs.
// It masks pairs beyond the cutoff, so a larger block stages less often but wastes more pairs.
// Needs common.cl, tile.cl, keep.cl, walk.cl, cells.cl and near.cl.

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void near_grid(
    global const Particle* atoms, global const uint* starts, CellLayout cells, Near near, Law law,
    Lattice grid, global float* out) {
  local Walk walk;
  local Staged staged[GROUP];
  const int3 first = block_corner(grid);
  const long3 low = lattice_point(grid, first);
  const long3 high = lattice_point(grid, min(first + BLOCK_SHAPE, size_of(grid)) - 1);
  const float3 extent = to_float(high - low);
  const CellBox box = cells_touching(cells, low - near.reach, high + near.reach);
  const Tile tile = make_tile(grid);
  float sum[TILE];
#pragma unroll
  for (int n = 0; n < TILE; ++n) sum[n] = 0.0f;

  uint used = 0;
  for (int columns_done = 0; columns_done < box.columns; columns_done += GROUP) {
    const uint count = walk_columns(&walk, cells, starts, box, columns_done);
    int column = 0;
    for (uint done = 0; done < count; done += GROUP) {
      Particle mine = {0};
      bool keep = false;
      if (done + get_local_id(0) < count) {
        mine = atoms[walk_atom(&walk, done + get_local_id(0), &column)];
        const float3 at = to_float(position_of(mine) - low);
        const float3 gap = fmax(fmax(-at, at - extent), 0.0f);
        keep = dot(gap, gap) + law.softening_squared < near.cutoff_squared;
      }
      const uint2 kept = count_kept(&walk.kept, keep);
      if (keep) staged[kept.x] = stage(mine, low, grid);
      barrier(CLK_LOCAL_MEM_FENCE);
      forget_kept(&walk.kept);

      for (uint i = 0; i < kept.y; ++i) {
        const Staged atom = staged[i];
#pragma unroll
        for (int n = 0; n < TILE; ++n) {
          sum[n] = add_near(near, law, tile_distance(&tile, n, atom, law), atom.index.w, sum[n]);
        }
      }
      used += kept.y;
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
  if (used > 0) store_tile(sum, grid, 1, out);
}
