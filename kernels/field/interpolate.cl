// Tensor-product B-spline interpolation of a mesh, [x][y][z], at scattered points. A work-item
// gathers the ORDER^3 nodes of one point. Needs common.cl, spline.cl and gather_nodes.cl.
// Build options: GROUP; FIELD, which is 1 to write minus the gradient in `electric`.

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void interpolate(
    global const float* values, Lattice mesh, global const Particle* points, uint point_count,
    global float* out, global float* electric) {
  const uint point = get_global_id(0);
  if (point >= point_count) return;
  const long3 offset = position_of(points[point]) - lattice_point(mesh, (int3)(0));
  float w[3][ORDER], slopes[3][ORDER];
  const uint x = spline_weights(offset.x, mesh.step[0], w[0], slopes[0]);
  const uint y = spline_weights(offset.y, mesh.step[1], w[1], slopes[1]);
  const uint z = spline_weights(offset.z, mesh.step[2], w[2], slopes[2]);
  const float4 sum = gather_nodes(values + (x * mesh.size[1] + y) * mesh.size[2] + z,
                                  mesh.size[1] * mesh.size[2], mesh.size[2], w, slopes);
  out[point] = sum.w;
  if (FIELD) vstore3(-sum.xyz / to_float(step_of(mesh)), point, electric);
}
