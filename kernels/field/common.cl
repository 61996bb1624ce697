// Layouts shared with src/field/fixed_point.hpp, and the pair law.
//
// Build options: SQUARED, SCREENED, SMEARED and SKIPS_SELF (0 or 1) choose the law, and
// SMEARED_POWERS is the polynomial of src/field/pair_law.hpp; NVIDIA allows inline PTX.

// A coordinate counts units of 2^-38 angstrom. Subtract first, then round to float.
#define FIXED_UNIT 0x1p-38f
#define TOUCHING_SQUARED 1e-8f
#define SELF_SQUARED 1e-20f

typedef struct {
  long x, y, z;
  float charge, padding;
} Particle;

typedef struct {
  long origin[3];
  long step[3];
  int size[3];
  int padding;
} Lattice;

typedef struct {
  float kappa;
  float softening_squared;
  float beta, to_x;  // of a smeared law
} Law;

long3 position_of(Particle particle) {
  return (long3)(particle.x, particle.y, particle.z);
}

long3 step_of(Lattice lattice) {
  return (long3)(lattice.step[0], lattice.step[1], lattice.step[2]);
}

int3 size_of(Lattice lattice) {
  return (int3)(lattice.size[0], lattice.size[1], lattice.size[2]);
}

long3 lattice_point(Lattice lattice, int3 index) {
  const long3 origin = (long3)(lattice.origin[0], lattice.origin[1], lattice.origin[2]);
  return origin + step_of(lattice) * convert_long3(index);
}

float3 to_float(long3 length) {
  return convert_float3(length) * FIXED_UNIT;
}

// The reciprocal square root, to 2 ulp. OpenCL lets a native_ function be as coarse as a driver
// likes, and Intel's CPU runtime gives 12 bits, so only instructions of documented accuracy stand
// in for rsqrt. They leave out its steps for denormals, which never occur here.
float root(float x) {
#ifdef NVIDIA
  float y;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
#elif defined(__AMDGCN__)
  return native_rsqrt(x);  // v_rsq_f32
#else
  return rsqrt(x);
#endif
}

#ifdef SQUARED
// The pair law (.x) and its slope, -dV/dr / r (.y), at a softened squared distance `s2`, where
// `inverse` is rsqrt(s2). The compiler drops a slope that is not used.
float2 law_and_slope(Law law, float s2, float inverse) {
  float value = SQUARED ? inverse * inverse : inverse;
  if (SCREENED) value *= exp(-law.kappa * s2 * inverse);
  const float steepness =
      SCREENED ? mad(SQUARED ? 2.0f : 1.0f, inverse, law.kappa) : (SQUARED ? 2.0f : 1.0f) * inverse;
#if SMEARED
  const float x = mad(s2, law.to_x, -1.0f), powers[] = {SMEARED_POWERS};
  if (x < 1.0f) {
    float2 sum = (float2)(0.0f);
#pragma unroll
    for (int k = sizeof(powers) / sizeof(float) - 1; k >= 0; --k)
      sum = mad(sum, x, (float2)(powers[k], sum.x));
    return sum * (float2)(law.beta, -2.0f * law.to_x * law.beta);
  }
#endif
  return (float2)(value, value * inverse * steepness);
}

float law_of_root(Law law, float s2, float inverse) {
  return law_and_slope(law, s2, inverse).x;
}

bool is_touching(float s2) {
  return !SMEARED && s2 < TOUCHING_SQUARED;
}

float law_value(Law law, float s2) {
  const float value = law_of_root(law, s2, root(s2));
  return is_touching(s2) ? 0.0f : value;
}

// Whether a scattered target at `offset` from an atom is that atom, so that the pair is skipped.
bool is_self(float3 offset) {
  return SKIPS_SELF && dot(offset, offset) < SELF_SQUARED;
}
#endif
