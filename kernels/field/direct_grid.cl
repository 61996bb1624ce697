// All-pairs sum on a grid, [x][y][z]. A work-group owns a block of points and each work-item a
// register tile (tile.cl). Atoms pass through local memory GROUP at a time, partitioned into close
// ones, with exact offsets, and distant ones, with their squared x offsets tabulated.
// Needs common.cl, tile.cl and keep.cl.
//
// The bound is rsqrt, which GPUs run at 1/4 or 1/8 the rate of a pair's add and multiply-add. So
// for a distant atom, every second point along x replaces it by one Newton step from the mean of
// its neighbours' roots, which is as accurate and runs on the idle FMA units.

// Beyond this many gaps between a tile's points, Newton's relative error is under 2^-22.
#define DISTANT_STEPS 50.0f

typedef struct {
  float y, z, charge, newton_charge;
  float dx2[GROUP_X][TILE_X];  // softened
} __attribute__((aligned(16))) Distant;

void stage_distant(float3 at, float charge, float step, Law law, local Distant* atom) {
  atom->y = at.y;
  atom->z = at.z;
  atom->charge = charge;
  atom->newton_charge = charge * (SQUARED ? 1.0f / 256 : 1.0f / 16);
#pragma unroll
  for (int i = 0; i < GROUP_X * TILE_X; ++i) {
    const float dx = i * step - at.x;
    atom->dx2[i % GROUP_X][i / GROUP_X] = mad(dx, dx, law.softening_squared);
  }
}

// `y` and `z` are the coordinates of the tile's points from the block's corner.
void add_distant(local const Distant* atom, const float* y, const float* z, Law law, float* sum) {
  local const float* dx2 = atom->dx2[GROUP_X > 1 ? tile_point(0).x : 0];
#pragma unroll
  for (int n = 0; n < TILE_Y * TILE_Z; ++n) {
    const float dy = y[TILE_J(n)] - atom->y, dz = z[TILE_K(n)] - atom->z;
    const float across = mad(dy, dy, dz * dz);
    float roots[TILE_X];
#pragma unroll
    for (int i = 0; i < TILE_X; ++i) roots[i] = root(across + dx2[i]);
#pragma unroll
    for (int i = 0; i < TILE_X; ++i) {
      const float s2 = across + dx2[i];
      float* to = sum + i * TILE_Y * TILE_Z + n;
      if (SCREENED || SMEARED || i % 2 == 0 || i + 1 == TILE_X) {
        *to = mad(atom->charge, law_of_root(law, s2, roots[i]), *to);
      } else {
        const float twice = roots[max(i - 1, 0)] + roots[min(i + 1, TILE_X - 1)];
        const float sixteen_times = twice * mad(-s2 * twice, twice, 12.0f);
        *to =
            mad(atom->newton_charge, SQUARED ? sixteen_times * sixteen_times : sixteen_times, *to);
      }
    }
  }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void direct_grid(
    global const Particle* atoms, uint first, uint count, Law law, Lattice grid,
    global float* out) {
  local Kept kept;
  local Distant distant[GROUP];
  local Staged close[GROUP];
  const uint item = get_local_id(0);
  const long3 corner = lattice_point(grid, block_corner(grid));
  const Tile tile = make_tile(grid);
  const float3 extent = convert_float3(BLOCK_SHAPE - 1) * tile.step;
  const float reach = fmax(DISTANT_STEPS * GROUP_X * tile.step.x, length(extent));
  float y[TILE_Y], z[TILE_Z], total[TILE], part[TILE];
#pragma unroll
  for (int n = 0; n < TILE; ++n) {
    y[TILE_J(n)] = tile.y[TILE_J(n)] * tile.step.y;
    z[TILE_K(n)] = tile.z[TILE_K(n)] * tile.step.z;
    total[n] = part[n] = 0.0f;
  }
  forget_kept(&kept);

  for (uint done = 0; done < count; done += GROUP) {
    const uint batch = min(count - done, (uint)GROUP);
    const Particle mine = atoms[first + done + min(item, batch - 1)];
    const float3 at = to_float(position_of(mine) - corner);
    const float3 gap = fmax(fmax(-at, at - extent), 0.0f);
    const bool is_close = item < batch && dot(gap, gap) < reach * reach;
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint2 closer = count_kept(&kept, is_close);
    if (is_close) {
      close[closer.x] = stage(mine, corner, grid);
    } else {
      stage_distant(at, mine.charge, tile.step.x, law, distant + item - closer.x);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    forget_kept(&kept);

#pragma unroll 2
    for (uint i = 0; i < batch - closer.y; ++i) add_distant(distant + i, y, z, law, part);
    for (uint i = 0; i < closer.y; ++i) {
      const Staged atom = close[i];
#pragma unroll
      for (int n = 0; n < TILE; ++n) {
        part[n] = mad(atom.index.w, law_value(law, tile_distance(&tile, n, atom, law)), part[n]);
      }
    }
    // Kahan summation of the batches: `part` carries the rounding error into the next one.
#pragma unroll
    for (int n = 0; n < TILE; ++n) {
      const float sum = total[n] + part[n];
      part[n] -= sum - total[n];
      total[n] = sum;
    }
  }
  store_tile(total, grid, first > 0, out);
}
