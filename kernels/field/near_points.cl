// Adds the near field at scattered points. Each work-item traverses the cell list for its own
// point, from global memory. Needs common.cl, keep.cl, walk.cl, cells.cl and near.cl.
// Build options: GROUP; FIELD, which is 1 to add to `electric` too.

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void near_points(
    global const Particle* atoms, global const uint* starts, CellLayout cells, Near near, Law law,
    global const Particle* points, uint point_count, global float* out, global float* electric) {
  const uint point = get_global_id(0);
  if (point >= point_count) return;
  const long3 at = position_of(points[point]);
  const CellBox box = cells_touching(cells, at - near.reach, at + near.reach);
  float4 total = (float4)(0.0f);
  for (int column = 0; column < box.columns; ++column) {
    const uint2 range = column_atoms(cells, starts, box, column);
    float4 part = (float4)(0.0f);
    for (uint i = range.x; i < range.y; ++i) {
      const Particle atom = atoms[i];
      const float3 d = to_float(at - position_of(atom));
      const float s2 = dot(d, d) + law.softening_squared;
      if (is_self(d)) {
        part.w = mad(atom.charge, near.self_term, part.w);
      } else if (s2 < near.cutoff_squared) {
        const float2 pair = near_and_slope(near, law, s2, is_touching(s2));
        part += atom.charge * (float4)(pair.y * d, pair.x);
      }
    }
    total += part;
  }
  out[point] += total.w;
  if (FIELD) vstore3(vload3(point, electric) + total.xyz, point, electric);
}
