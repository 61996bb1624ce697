// The potential and the densities of a batch of small molecules, a work-item to a grid point.
// Needs common.cl, field/common.cl and tensor.cl. Build options: the pair law's, or CHANNELS for
// the densities.

typedef struct {
  float x, y, z, charge;
  uint element;
} Atom;

typedef struct {
  float origin[3], spacing[3];
} Placing;

float distance_squared(Placing grid, int3 at, Atom atom) {
  const float3 origin = (float3)(grid.origin[0], grid.origin[1], grid.origin[2]);
  const float3 spacing = (float3)(grid.spacing[0], grid.spacing[1], grid.spacing[2]);
  const float3 apart = origin + spacing * convert_float3(at) - (float3)(atom.x, atom.y, atom.z);
  return dot(apart, apart);
}

#ifndef CHANNELS

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void coulomb_grids(
    uint points, Placing grid, View to, Law law, float scale, global const Atom* restrict atoms,
    global const uint* restrict starts, global float* restrict out) {
  const uint id = get_global_id(0), sample = id / cells_of(to);
  if (id >= points) return;
  const int3 at = unflatten(id % cells_of(to), TRIPLE(to.size));
  float sum = 0.0f;
  for (uint i = starts[sample]; i < starts[sample + 1]; ++i)
    sum += atoms[i].charge *
           law_value(law, distance_squared(grid, at, atoms[i]) + law.softening_squared);
  STORE(to, out, to.offset + id * to.pitch, scale * sum);
}

#else

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void density_grids(
    uint points, Placing grid, View to, float rate, global const uint* restrict channels,
    global const Atom* restrict atoms, global const uint* restrict starts,
    global float* restrict out) {
  const uint id = get_global_id(0), sample = id / cells_of(to);
  if (id >= points) return;
  const int3 at = unflatten(id % cells_of(to), TRIPLE(to.size));
  float sums[CHANNELS] = {0.0f};
  for (uint i = starts[sample]; i < starts[sample + 1]; ++i) {
    const float power = rate * distance_squared(grid, at, atoms[i]);
    if (power > 25.0f) continue;
    const float value = exp(-power);
    const uint bits = channels[atoms[i].element];
#pragma unroll
    for (int c = 0; c < CHANNELS; ++c) sums[c] += bits >> c & 1 ? value : 0.0f;
  }
#pragma unroll
  for (int c = 0; c < CHANNELS; ++c) STORE(to, out, to.offset + id * to.pitch + c, sums[c]);
}

#endif
