// The periodic potential at sorted sites: the mesh, interpolated, plus the near field. A work-item
// takes one site and searches the bins for it; its neighbours search nearly the same ones, so the
// cache serves most reads. Needs reduce.cl, common.cl, near.cl, gather_nodes.cl, ewald_mesh.cl,
// bins.cl and virial.cl. Build options: GROUP; NEAR, FIELD and EXCLUDES, each 0 or 1.

typedef struct {
  float edges[13 * 3];
} Neighbours;

// The shortest image of an offset, as by NearestImage in src/base/cell.hpp. Rounding can leave two
// images each shorter than the other, so the passes are counted.
float3 nearest_image(Neighbours neighbours, float3 offset) {
  bool changed = true;
  for (int pass = 0; changed && pass < 16; ++pass) {
    changed = false;
#pragma unroll
    for (int n = 0; n < 13; ++n) {
      const float3 edge = (float3)(neighbours.edges[3 * n], neighbours.edges[3 * n + 1],
                                   neighbours.edges[3 * n + 2]);
      const float along = dot(offset, edge), squared = dot(edge, edge);
      if (fabs(along) <= 0.5f * squared) continue;
      offset -= rint(along / squared) * edge;
      changed = true;
    }
  }
  return offset;
}

// Puts the sorted sites back in the atoms' order.
kernel void ewald_unsort(global const uint4* restrict sites, global const uint* restrict order,
                         uint count, global uint4* restrict by_atom) {
  if (get_global_id(0) < count) by_atom[order[get_global_id(0)]] = sites[get_global_id(0)];
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void ewald_sites(
    global const uint4* restrict atoms, global const uint* restrict starts, Bins bins, Near near,
    Law law, Mesh mesh, global const float* restrict window, global const float* restrict potential,
    global const uint4* restrict targets, global const uint* restrict order, uint first, uint count,
#if EXCLUDES
    global const uint4* restrict by_atom, global const uint2* restrict ranges,
    global const uint* restrict members, Neighbours neighbours,
#endif
    global float* values, global float* electric, global float* virials) {
  local float shared[GROUP];
  Virial virial = {(float3)(0.0f), (float3)(0.0f)};
  if (get_global_id(0) < count) {
    const uint4 target = targets[first + get_global_id(0)];
    const float4 far = mesh_at(mesh, window, potential, target.xyz);
    float4 sum = (float4)(-WEIGHTED_ROWS(far, bins.reciprocal), far.w);
    const Search search = start_search(bins, target.xyz, (float3)(0.0f), sqrt(near.cutoff_squared));
    for (int i = 0; NEAR && i < search.count.x; ++i) {
      for (int j = 0; j < search.count.y; ++j) {
        const Run run = column_run(bins, starts, search, i, j);
        for (uint n = run.first; n < run.end; ++n) {
          const uint4 atom = atoms[atom_of(run, n)];
          const float3 d = offset_between(bins, target.xyz, atom.xyz);
          const float r2 = mad(d.x, d.x, mad(d.y, d.y, d.z * d.z));
          if (r2 >= near.cutoff_squared) continue;
          const float2 pair =
              as_float(atom.w) * near_and_slope(near, law, r2, is_touching(r2) || is_self(d));
          sum += (float4)(pair.y * d, pair.x);
          add_virial(&virial, pair.y * d, d);
        }
      }
    }
    const uint to = order[first + get_global_id(0)];
#if EXCLUDES
    for (uint n = ranges[to].x; n < ranges[to].y; ++n) {
      const uint4 atom = by_atom[members[n]];
      const float3 d = nearest_image(neighbours, offset_between(bins, target.xyz, atom.xyz));
      const float r2 = mad(d.x, d.x, mad(d.y, d.y, d.z * d.z));
      if (is_touching(r2) || is_self(d)) continue;
      const float2 pair = -as_float(atom.w) * law_and_slope(law, r2, root(r2));
      sum += (float4)(pair.y * d, pair.x);
      add_virial(&virial, pair.y * d, d);
    }
#endif
    values[to] = sum.w;
    if (FIELD) vstore3(WEIGHTED_ROWS(sum, bins.axes), to, electric);
    virial.straight *= as_float(target.w);
    virial.mixed *= as_float(target.w);
  }
#if FIELD
  store_virial(virial, shared, virials);
#endif
}
