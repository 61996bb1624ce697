// The near field of the fast method (NearField in src/field/near_field.hpp).
// Needs common.cl. Build option: DEGREE.

typedef struct {
  long reach;  // the cutoff in fixed point
  float cutoff_squared;
  float scale;  // 2 / cutoff_squared
  float coefficients[16];
  float self_term, padding;
} Near;

// The law plus the polynomial (.x), and their slope (.y), for a pair within the cutoff.
float2 near_and_slope(Near near, Law law, float s2, bool is_ignored) {
  const float x = mad(s2, near.scale, -1.0f);
  float value = near.coefficients[DEGREE], slope = 0.0f;
#pragma unroll
  for (int k = DEGREE - 1; k >= 0; --k) {
    slope = mad(slope, x, value);
    value = mad(value, x, near.coefficients[k]);
  }
  slope *= -2.0f * near.scale;
  const float2 whole = law_and_slope(law, s2, root(s2));
  return is_ignored ? (float2)(value, slope) : (float2)(value + whole.x, slope + whole.y);
}

// Adds one pair to `sum` without branching.
float add_near(Near near, Law law, float s2, float charge, float sum) {
  const float added = mad(charge, near_and_slope(near, law, s2, is_touching(s2)).x, sum);
  return s2 < near.cutoff_squared ? added : sum;
}
