// Register tiling of a grid.
//
// A work-group of GROUP_X * GROUP_Y * GROUP_Z work-items covers a block, and each work-item keeps
// TILE_X * TILE_Y * TILE_Z points in registers. These share the squared distances along each axis,
// and each read of an atom from local memory. They lie a group apart, so that stores coalesce.

#define GROUP (GROUP_X * GROUP_Y * GROUP_Z)
#define GROUP_SHAPE ((int3)(GROUP_X, GROUP_Y, GROUP_Z))
#define BLOCK_SHAPE (GROUP_SHAPE * (int3)(TILE_X, TILE_Y, TILE_Z))
#define TILE (TILE_X * TILE_Y * TILE_Z)
#define TILE_I(n) ((n) / (TILE_Y * TILE_Z))
#define TILE_J(n) ((n) / TILE_Z % TILE_Y)
#define TILE_K(n) ((n) % TILE_Z)

// The first point of this group's block.
int3 block_corner(Lattice grid) {
  const int3 blocks = (size_of(grid) + BLOCK_SHAPE - 1) / BLOCK_SHAPE;
  return unflatten(get_group_id(0), blocks) * BLOCK_SHAPE;
}

// The indices, from the block's corner, of this work-item's point n.
int3 tile_point(int n) {
  return unflatten(get_local_id(0), GROUP_SHAPE) +
         GROUP_SHAPE * (int3)(TILE_I(n), TILE_J(n), TILE_K(n));
}

// An atom as the index of its nearest grid point, from the block's corner, plus a residual offset.
// Indices subtract exactly, so short distances, where the law is steep, suffer no cancellation.
typedef struct {
  float4 index;  // and the charge
  float4 rest;
} Staged;

Staged stage(Particle atom, long3 corner, Lattice grid) {
  const long3 offset = position_of(atom) - corner;
  const float3 index = rint(convert_float3(offset) * (1.0f / convert_float3(step_of(grid))));
  Staged staged;
  staged.index = (float4)(index, atom.charge);
  staged.rest = (float4)(to_float(offset - convert_long3(index) * step_of(grid)), 0.0f);
  return staged;
}

// The indices of this work-item's points from the block's corner.
typedef struct {
  float x[TILE_X], y[TILE_Y], z[TILE_Z];
  float3 step;
} Tile;

Tile make_tile(Lattice grid) {
  const int3 item = tile_point(0);
  Tile tile;
  tile.step = to_float(step_of(grid));
#pragma unroll
  for (int i = 0; i < TILE_X; ++i) tile.x[i] = item.x + i * GROUP_X;
#pragma unroll
  for (int j = 0; j < TILE_Y; ++j) tile.y[j] = item.y + j * GROUP_Y;
#pragma unroll
  for (int k = 0; k < TILE_Z; ++k) tile.z[k] = item.z + k * GROUP_Z;
  return tile;
}

// The softened squared distance to point n. Once unrolled, the inner terms are common to points.
float tile_distance(const Tile* tile, int n, Staged atom, Law law) {
  const float dx = mad(atom.index.x - tile->x[TILE_I(n)], tile->step.x, atom.rest.x);
  const float dy = mad(atom.index.y - tile->y[TILE_J(n)], tile->step.y, atom.rest.y);
  const float dz = mad(atom.index.z - tile->z[TILE_K(n)], tile->step.z, atom.rest.z);
  return mad(dx, dx, mad(dy, dy, mad(dz, dz, law.softening_squared)));
}

void store_tile(const float* values, Lattice grid, int accumulate, global float* out) {
  const int3 corner = block_corner(grid), size = size_of(grid);
#pragma unroll
  for (int n = 0; n < TILE; ++n) {
    const int3 at = corner + tile_point(n);
    if (at.x < size.x && at.y < size.y && at.z < size.z) {
      const uint flat = ((uint)at.x * size.y + at.y) * size.z + at.z;
      out[flat] = accumulate ? out[flat] + values[n] : values[n];
    }
  }
}
