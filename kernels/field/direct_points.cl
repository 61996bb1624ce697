// All-pairs sum at scattered points, tiled as in an N-body code: a work-item owns one point, and
// the group stages GROUP atoms at a time in local memory. Batches are added by Kahan summation. A
// pair costs two float4 local reads and an rsqrt. Needs common.cl.
// Build options: GROUP; FIELD, which is 1 to sum the electric field in place of the potential.

// Scattered points have no nearby common origin, so each coordinate is a double-float: high + low.
void split(long3 length, float3* high, float3* low) {
  const long3 rounded = convert_long3(convert_float3(length));
  *high = to_float(rounded);
  *low = to_float(length - rounded);
}

void stage(Particle atom, long3 origin, local float4* high_and_charge, local float4* low) {
  float3 atom_high, atom_low;
  split(position_of(atom) - origin, &atom_high, &atom_low);
  *high_and_charge = (float4)(atom_high, atom.charge);
  *low = (float4)(atom_low, 0.0f);
}

// The field of a unit charge at offset `d`: minus the law's gradient.
float3 field_of(Law law, float3 d) {
  const float s2 = dot(d, d) + law.softening_squared;
  const float slope = law_and_slope(law, s2, root(s2)).y;
  return (is_touching(s2) ? 0.0f : slope) * d;
}

#if FIELD
typedef float3 Sum;
#else
typedef float Sum;
#endif

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void direct_points(
    global const Particle* atoms, uint first, uint count, Law law, global const Particle* points,
    uint point_count, global float* out) {
  local float4 staged_high[GROUP];
  local float4 staged_low[GROUP];
  const uint item = get_local_id(0), point = get_global_id(0);
  const long3 origin = position_of(points[point - item]);
  float3 high, low;
  split(position_of(points[min(point, point_count - 1)]) - origin, &high, &low);

  Sum total = (Sum)(0.0f), part = (Sum)(0.0f);
  for (uint done = 0; done < count; done += GROUP) {
    if (done + item < count) {
      stage(atoms[first + done + item], origin, staged_high + item, staged_low + item);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint batch = min(count - done, (uint)GROUP);
#pragma unroll 4
    for (uint i = 0; i < batch; ++i) {
      const float3 d = (high - staged_high[i].xyz) + (low - staged_low[i].xyz);
#if FIELD
      part += staged_high[i].w * field_of(law, d);
#else
      const float s2 = mad(d.x, d.x, mad(d.y, d.y, mad(d.z, d.z, law.softening_squared)));
      part = mad(staged_high[i].w, is_self(d) ? 0.0f : law_value(law, s2), part);
#endif
    }
    const Sum sum = total + part;
    part -= sum - total;
    total = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#if FIELD
  if (point < point_count) vstore3(first > 0 ? vload3(point, out) + total : total, point, out);
#else
  if (point < point_count) out[point] = first > 0 ? out[point] + total : total;
#endif
}
