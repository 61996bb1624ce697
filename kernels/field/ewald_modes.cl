// The influence function on real modes, as in src/field/periodic/modes.cpp. A work-item takes the
// eight modes of one (h, k, l). Needs common.cl, reduce.cl and virial.cl. Build option: GROUP.

typedef struct {
  int orders[3];
  float waves[3 * 3];
  float window[16];
  float to_x, blur, kappa_squared, factor, mean;
} Influence;

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void ewald_modes(Influence influence,
                                                                           global float* modes,
                                                                           global float* virials) {
  local float shared[GROUP];
  const int3 orders = (int3)(influence.orders[0], influence.orders[1], influence.orders[2]);
  const int3 order = unflatten(get_global_id(0), orders);
  Virial virial = {(float3)(0.0f), (float3)(0.0f)};
  if (order.x < orders.x) {
    uint at[8];
    float in[8], out[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int3 index = order + (int3)(i >> 2, i >> 1 & 1, i & 1) * orders;
      at[i] = (index.x * 2 * orders.y + index.y) * 2 * orders.z + index.z;
      in[i] = modes[at[i]];
      out[i] = 0.0f;
    }
    // A wave counts with its opposite, and comes up twice for each order that is zero.
    const float share = influence.factor * (order.x == 0 ? 0.5f : 1.0f) *
                        (order.y == 0 ? 0.5f : 1.0f) * (order.z == 0 ? 1.0f : 2.0f);
#pragma unroll
    for (int signs = 0; signs < 4; ++signs) {
      const float s = signs & 2 ? -1.0f : 1.0f, t = signs & 1 ? -1.0f : 1.0f;
      const float3 m = convert_float3(order) * (float3)(1.0f, s, t);
      float3 wave = (float3)(0.0f);
#pragma unroll
      for (int a = 0; a < 3; ++a) {
        wave += (a == 0   ? m.x
                 : a == 1 ? m.y
                          : m.z) *
                (float3)(influence.waves[3 * a], influence.waves[3 * a + 1],
                         influence.waves[3 * a + 2]);
      }
      const float k2 = dot(wave, wave), x = mad(k2, influence.to_x, -1.0f);
      if (x >= 1.0f || k2 == 0.0f) continue;
      float2 window = (float2)(0.0f);
#pragma unroll
      for (int k = 15; k >= 0; --k)
        window = mad(window, x, (float2)(influence.window[k], window.x));
      const float inverse = 1.0f / (k2 + influence.kappa_squared);
      const float envelope = share * inverse * exp(-influence.blur * k2),
                  weight = envelope * window.x;
      const float change =
          envelope * window.y * influence.to_x - weight * (inverse + influence.blur);

      const float real = in[0] - s * in[6] - t * in[5] - s * t * in[3];
      const float imaginary = in[4] + s * in[2] + t * in[1] - s * t * in[7];
      const float re = weight * real, im = weight * imaginary;
      const float parts[8] = {re, t * im, s * im, -s * t * re, im, -t * re, -s * re, -s * t * im};
#pragma unroll
      for (int i = 0; i < 8; ++i) out[i] += parts[i];

      const float power = real * real + imaginary * imaginary;
      add_virial(&virial, power * change * wave, wave);
      virial.straight += 0.5f * power * weight;
    }
    if (get_global_id(0) == 0) out[0] = influence.mean;
#pragma unroll
    for (int i = 0; i < 8; ++i) modes[at[i]] = out[i];
  }
  store_virial(virial, shared, virials);
}

typedef struct {
  ulong per_row, per_point;
  uint outer, orders, rows, points;
} PhaseShift;

// A work-item turns one pair of a cosine and a sine.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void ewald_shift(PhaseShift shift,
                                                                           global float* modes) {
  const uint apart = shift.orders * shift.rows * shift.points, outer = get_global_id(0) / apart;
  if (outer >= shift.outer) return;
  const uint own = get_global_id(0) % apart;
  const int3 at = unflatten(own, (int3)(shift.orders, shift.rows, shift.points));
  const ulong turns = at.x * (at.y * shift.per_row + at.z * shift.per_point);
  const float half_turns = as_int((uint)(turns >> 32)) * 0x1p-31f, c = cospi(half_turns),
              s = sinpi(half_turns);
  modes += 2 * outer * apart + own;
  const float even = modes[0], odd = modes[apart];
  modes[0] = even * c + odd * s;
  modes[apart] = odd * c - even * s;
}
