// The electric field at scattered points, one to a work-item. Needs common.cl and direct_points.cl.

// The field of a unit charge at offset `d`: minus the law's gradient.
float3 field_of(Law law, float3 d) {
  const float s2 = dot(d, d) + law.softening_squared, inverse = root(s2);
  const float steepness = inverse * mad(SQUARED ? 2.0f : 1.0f, inverse, law.kappa);
  const float factor = law_of_root(law, s2, inverse) * steepness;
  return (s2 < TOUCHING_SQUARED ? 0.0f : factor) * d;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void field_points(
    global const Particle* atoms, uint first, uint count, Law law, global const Particle* points,
    uint point_count, global float* out) {
  local float4 staged_high[GROUP];
  local float4 staged_low[GROUP];
  const uint item = get_local_id(0), point = get_global_id(0);
  const long3 origin = position_of(points[point - item]);
  float3 high, low;
  split(position_of(points[min(point, point_count - 1)]) - origin, &high, &low);

  float3 total = (float3)(0.0f), part = (float3)(0.0f);
  for (uint done = 0; done < count; done += GROUP) {
    if (done + item < count) {
      stage(atoms[first + done + item], origin, staged_high + item, staged_low + item);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint batch = min(count - done, (uint)GROUP);
    for (uint i = 0; i < batch; ++i) {
      const float3 d = (high - staged_high[i].xyz) + (low - staged_low[i].xyz);
      part += staged_high[i].w * field_of(law, d);
    }
    const float3 sum = total + part;
    part -= sum - total;
    total = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (point < point_count) vstore3(first > 0 ? vload3(point, out) + total : total, point, out);
}
