// Adds the near field at scattered points. Each work-item traverses the cell list for its own
// point, from global memory. Needs common.cl, keep.cl, cells.cl and near.cl. Build option: GROUP.

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void near_points(
    global const Particle* atoms, global const uint* starts, CellLayout cells, Near near, Law law,
    global const Particle* points, uint point_count, global float* out) {
  const uint point = get_global_id(0);
  if (point >= point_count) return;
  const long3 at = position_of(points[point]);
  const CellBox box = cells_touching(cells, at - near.reach, at + near.reach);
  float total = 0.0f;
  for (int column = 0; column < box.columns; ++column) {
    const uint2 range = column_atoms(cells, starts, box, column);
    float part = 0.0f;
    for (uint i = range.x; i < range.y; ++i) {
      const Particle atom = atoms[i];
      const float3 d = to_float(position_of(atom) - at);
      part = is_self(d) ? mad(atom.charge, near.self_term, part)
                        : add_near(near, law, dot(d, d) + law.softening_squared, atom.charge, part);
    }
    total += part;
  }
  out[point] += total;
}
