// One pass of ion placement (src/field/ions/ion_placement.hpp): a map update fused with an argmin.
// Work-items run a grid-stride loop, a butterfly reduction gives each group's minimum, and the host
// reduces those. Bound by memory. Needs common.cl. Build option: GROUP, a power of two.

typedef struct {
  int size[3];
  int site[3];
  float spacing[3];
  float charge;
  float exclusion_squared;
  float sign;
} IonPass;

typedef struct {
  float energy;
  uint point;
} Lowest;

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void update_ions(
    IonPass pass, Law law, global float* restrict potential, global uchar* restrict blocked,
    global Lowest* lowest) {
  local float energies[GROUP];
  local uint points[GROUP];
  const int3 size = (int3)(pass.size[0], pass.size[1], pass.size[2]);
  const int3 site = (int3)(pass.site[0], pass.site[1], pass.site[2]);
  const float3 spacing = (float3)(pass.spacing[0], pass.spacing[1], pass.spacing[2]);
  const uint count = (uint)size.x * size.y * size.z, item = get_local_id(0);

  float least = INFINITY;
  uint where = 0;
  for (uint point = get_global_id(0); point < count; point += get_global_size(0)) {
    const bool taken = blocked[point];
    const float3 d = convert_float3(unflatten(point, size) - site) * spacing;
    const float r2 = dot(d, d);
    const float value =
        mad(pass.charge, law_value(law, r2 + law.softening_squared), potential[point]);
    potential[point] = value;
    if (r2 < pass.exclusion_squared) {
      blocked[point] = 1;
    } else if (!taken && pass.sign * value < least) {
      least = pass.sign * value;
      where = point;
    }
  }

  for (uint half_size = GROUP / 2; half_size > 0; half_size /= 2) {
    energies[item] = least;
    points[item] = where;
    barrier(CLK_LOCAL_MEM_FENCE);
    const float energy = energies[item ^ half_size];
    const uint point = points[item ^ half_size];
    if (energy < least || (energy == least && point < where)) {
      least = energy;
      where = point;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (item == 0) {
    lowest[get_group_id(0)].energy = least;
    lowest[get_group_id(0)].point = where;
  }
}
