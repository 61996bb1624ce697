// Tensor-product B-spline interpolation of a mesh, [x][y][z], at scattered points. A work-item
// gathers the ORDER^3 nodes of one point. Needs common.cl and spline.cl. Build option: GROUP.

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void interpolate(
    global const float* values, Lattice mesh, global const Particle* points, uint point_count,
    global float* out) {
  const uint point = get_global_id(0);
  if (point >= point_count) return;
  const long3 offset = position_of(points[point]) - lattice_point(mesh, (int3)(0));
  float wx[ORDER], wy[ORDER], wz[ORDER];
  const uint x = spline_weights(offset.x, mesh.step[0], wx);
  const uint y = spline_weights(offset.y, mesh.step[1], wy);
  const uint z = spline_weights(offset.z, mesh.step[2], wz);

  float total = 0.0f;
  for (int i = 0; i < ORDER; ++i) {
    float plane = 0.0f;
    for (int j = 0; j < ORDER; ++j) {
      global const float* nodes = values + ((x + i) * mesh.size[1] + y + j) * mesh.size[2] + z;
      float line = 0.0f;
#pragma unroll
      for (int k = 0; k < ORDER; ++k) line = mad(wz[k], nodes[k], line);
      plane = mad(wy[j], line, plane);
    }
    total = mad(wx[i], plane, total);
  }
  out[point] = total;
}
