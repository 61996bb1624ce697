// The near field of the fast method (NearField in src/field/coulomb/potential_ops.hpp).
// Needs common.cl. Build option: DEGREE.

typedef struct {
  long reach;  // the cutoff in fixed point
  float cutoff_squared;
  float scale;  // 2 / cutoff_squared
  float coefficients[16];
  float self_term, padding;
} Near;

// Adds one pair to `sum` without branching: the law plus a polynomial by Horner's rule.
float add_near(Near near, Law law, float s2, float charge, float sum) {
  const float x = mad(s2, near.scale, -1.0f);
  float value = near.coefficients[DEGREE];
#pragma unroll
  for (int k = DEGREE - 1; k >= 0; --k) value = mad(value, x, near.coefficients[k]);
  const float whole = value + law_of_root(law, s2, root(s2));
  value = s2 < TOUCHING_SQUARED ? value : whole;
  const float added = mad(charge, value, sum);
  return s2 < near.cutoff_squared ? added : sum;
}
