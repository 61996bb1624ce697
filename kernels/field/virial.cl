// A symmetric tensor, as its diagonal and then xy, xz and yz. Needs reduce.cl.

typedef struct {
  float3 straight, mixed;
} Virial;

// Adds the product of two parallel vectors.
void add_virial(Virial* sum, float3 a, float3 b) {
  sum->straight = mad(a, b, sum->straight);
  sum->mixed = mad(a.xxy, b.yzz, sum->mixed);
}

// Writes the work-group's sum in its six places of `out`.
void store_virial(Virial own, local float* shared, global float* out) {
  const float parts[6] = {own.straight.x, own.straight.y, own.straight.z,
                          own.mixed.x,    own.mixed.y,    own.mixed.z};
#pragma unroll
  for (int n = 0; n < 6; ++n) {
    const float sum = reduce(parts[n], false, 1, shared);
    if (get_local_id(0) == 0) out[6 * get_group_id(0) + n] = sum;
  }
}
