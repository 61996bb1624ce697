// Matrix-free projected Gauss-Seidel: one work-item relaxes one bundle of rows, in order. Terms and
// impulses are interleaved by lane (AoSoA; see src/contacts/solver/sweep_plan.hpp), so neighbouring
// work-items read them coalesced. Only the two bodies' states are gathered, once a bundle, into 12
// private values. Large problems are bound by memory bandwidth: a row streams 17 terms, and the
// wall in docs/performance.md reaches two thirds of the card's peak. A local problem has no bodies,
// and multiplies by the 3x3 blocks of W instead.
//
// Build options: DOUBLES (0 or 1); LANES; CONES (0 leaves their code out, and frees its registers).

#if DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
#else
typedef float real;
#endif

enum { BOUNDED_ROWS, CONES_ON_BODIES, CONES_ON_MATRIX };
enum { FREE_VELOCITY = 0, JACOBIAN = 5, BODY_STEP = 17 * LANES, MATRIX_STEP = 5 * LANES };
enum { INVERSE_DIAGONAL = 1, CFM = 2, LO = 3, HI = 4 };
enum { MU = 1, NORMAL_GAIN = 2, TANGENT_GAIN = 3, COUPLING = 1 };
enum { INVERSE_OWN = 4, INVERSE_NORMAL = 2, INVERSE_TANGENT = 3 };
enum { VELOCITY_ALLOWANCE = 20, HIGH_FRICTION = 10, HIGH_MASS = 1000000000 };

typedef struct {
  uint first_step, steps, first_term, problem, form, looks_up_normals;
} Pack;

typedef struct {
  global const Pack* packs;
  global const int2* links;
  global const real* terms;
  global const uint* normals;
  global const uint* columns;
  global const real* blocks;
  global real* impulses;
  global real* states;
} Rows;

#define AT(first, index) (first)[(index)*LANES]
#define INLINE static inline __attribute__((always_inline))

// Each function below either updates its rows, with `factor` the relaxation, or if `measures`
// returns the sum of the squares of their residuals times `factor`.

INLINE real bounded_row(global const real* terms, global real* impulse, real* normal, real* state,
                        real factor, bool measures) {
  real g[12];
#pragma unroll
  for (int k = 0; k < 12; ++k) g[k] = AT(terms, JACOBIAN + k);
  real r = *impulse, lo = AT(terms, LO), hi = AT(terms, HI);
  const real gain = AT(terms, INVERSE_DIAGONAL);
  real u = AT(terms, CFM) * r + AT(terms, FREE_VELOCITY), other_side = 0;
#pragma unroll
  for (int k = 0; k < 6; ++k) {
    u += g[k] * state[k];
    other_side += g[k + 6] * state[k + 6];
  }
  u += other_side;
  const bool is_friction = lo == INFINITY;
  if (is_friction) {
    hi = *normal == 0 ? 0 : fabs(hi * *normal);
    lo = -hi;
  }
  real residual = 0;
  if (measures) {
    const real diagonal = 1 / gain, least = diagonal * (r - hi), most = diagonal * (r - lo);
    residual = factor * (u < least ? least : u > most ? most : u);  // keeps a NaN
  } else {
    const real next = fmin(fmax(r - factor * gain * u, lo), hi);
#pragma unroll
    for (int k = 0; k < 12; ++k) state[k] += g[k] * (next - r);
    *impulse = r = next;
  }
  if (!is_friction) *normal = r;
  return residual * residual;
}

INLINE real scaled_square(const real* e, real factor) {
  real sum = 0;
#pragma unroll
  for (int k = 0; k < 3; ++k) sum += (factor * e[k]) * (factor * e[k]);
  return sum;
}

// Alart and Curnier's residual, squared.
INLINE real velocity_residual(const real* r, const real* u, real mu, real diagonal, real factor) {
  const real push[3] = {diagonal * r[0], diagonal * r[1], diagonal * r[2]};
  const real radius = mu * fmax(push[0] - u[0], (real)0);
  const real z[2] = {push[1] - u[1], push[2] - u[2]};
  const real slip = sqrt(z[0] * z[0] + z[1] * z[1]);
  real e[3] = {push[0] < u[0] ? push[0] : u[0], u[1], u[2]};
  if (slip > radius) {
    const real shrink = radius / slip;
    e[1] = push[1] - shrink * z[0];
    e[2] = push[2] - shrink * z[1];
  }
  return scaled_square(e, factor);
}

// FCLib's natural-map residual, squared.
INLINE real cone_residual(const real* r, const real* u, real mu, real factor) {
  real e[3] = {u[0] + mu * sqrt(u[1] * u[1] + u[2] * u[2]), u[1], u[2]};
  const real z[3] = {r[0] - e[0], r[1] - e[1], r[2] - e[2]};
  const real slip = sqrt(z[1] * z[1] + z[2] * z[2]);
  if (z[0] < 0 || slip > mu * z[0]) {
    const real n = fmax((z[0] + mu * slip) / (1 + mu * mu), (real)0);
    const real shrink = slip > 0 ? mu * n / slip : 0;
    e[0] = r[0] - n;
    e[1] = r[1] - shrink * z[1];
    e[2] = r[2] - shrink * z[2];
  }
  return scaled_square(e, factor);
}

// As steering_error in src/contacts/constraint_answer.hpp. A NaN in `velocity` fails the
// comparison, and so is kept.
INLINE real measure_contact(const real* r, const real* u, real mu, real normal_gain, real factor) {
  const real velocity = velocity_residual(r, u, mu, 1 / normal_gain, factor);
  if (mu > HIGH_FRICTION || normal_gain > HIGH_MASS) return velocity;
  const real allowed = velocity * ((real)1 / (VELOCITY_ALLOWANCE * VELOCITY_ALLOWANCE));
  const real fclib = cone_residual(r, u, mu, factor);
  return fclib > allowed ? fclib : allowed;
}

// Takes the step that would make the contact stick, if that ends inside the cone. Otherwise clamps
// the normal, and projects the tangents onto their disc.
INLINE real contact(global const real* normal, int stride, global real* impulses, const real* u,
                    real* change, real factor, bool measures) {
  const real r[3] = {AT(impulses, 0), AT(impulses, 1), AT(impulses, 2)};
  const real mu = AT(normal, MU);
  if (measures) return measure_contact(r, u, mu, AT(normal, NORMAL_GAIN), factor);
  global const real* first = normal + stride;
  global const real* second = first + stride;

  const real n = fmax(r[0] - factor * AT(normal, NORMAL_GAIN) * u[0], (real)0);
  const real gain = factor * AT(normal, TANGENT_GAIN);
  const real t1 = r[1] - gain * (AT(first, COUPLING) * (n - r[0]) + u[1]);
  const real t2 = r[2] - gain * (AT(second, COUPLING) * (n - r[0]) + u[2]);
  const real slip = sqrt(t1 * t1 + t2 * t2);
  const real shrink = slip > mu * n ? mu * n / slip : 1;
  const real projected[3] = {n, shrink * t1, shrink * t2};

  const real a = AT(first, INVERSE_NORMAL), b = AT(second, INVERSE_NORMAL);
  const real c = AT(second, INVERSE_TANGENT);
  const real stuck[3] = {r[0] - factor * (AT(normal, INVERSE_OWN) * u[0] + a * u[1] + b * u[2]),
                         r[1] - factor * (a * u[0] + AT(first, INVERSE_OWN) * u[1] + c * u[2]),
                         r[2] - factor * (b * u[0] + c * u[1] + AT(second, INVERSE_OWN) * u[2])};
  const real radius = mu * stuck[0];
  const bool sticks =
      n > 0 && stuck[0] > 0 && stuck[1] * stuck[1] + stuck[2] * stuck[2] < radius * radius;
#pragma unroll
  for (int k = 0; k < 3; ++k) {
    const real next = sticks ? stuck[k] : projected[k];
    change[k] = next - r[k];
    AT(impulses, k) = next;
  }
  return 0;
}

INLINE real body_contact(global const real* terms, global real* impulses, real* state, real factor,
                         bool measures) {
  real g[3][12], u[3], change[3];
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    u[i] = AT(terms + i * BODY_STEP, FREE_VELOCITY);
#pragma unroll
    for (int k = 0; k < 12; ++k) {
      g[i][k] = AT(terms + i * BODY_STEP, JACOBIAN + k);
      u[i] += g[i][k] * state[k];
    }
  }
  const real square = contact(terms, BODY_STEP, impulses, u, change, factor, measures);
  if (measures) return square;
#pragma unroll
  for (int k = 0; k < 12; ++k) {
    state[k] += g[0][k] * change[0] + g[1][k] * change[1] + g[2][k] * change[2];
  }
  return 0;
}

INLINE real matrix_contact(const Rows* rows, int2 link, global const real* terms,
                           global real* impulses, real factor, bool measures) {
  real u[3] = {0, 0, 0}, change[3];
  for (int block = link.x; block < link.y; ++block) {
    global const real* r = rows->impulses + rows->columns[block];
    global const real* w = rows->blocks + 9 * (size_t)block;
#pragma unroll
    for (int k = 0; k < 3; ++k) {
      u[k] += w[3 * k] * AT(r, 0) + w[3 * k + 1] * AT(r, 1) + w[3 * k + 2] * AT(r, 2);
    }
  }
#pragma unroll
  for (int k = 0; k < 3; ++k) u[k] += AT(terms + k * MATRIX_STEP, FREE_VELOCITY);
  return contact(terms, MATRIX_STEP, impulses, u, change, factor, measures);
}

// `item` is the pack times LANES, plus the lane.
INLINE real visit_bundle(const Rows* rows, uint item, real factor, bool measures) {
  const Pack pack = rows->packs[item / LANES];
  const int2 link = rows->links[item];
  global const real* terms = rows->terms + (size_t)pack.first_term * LANES + item % LANES;
  const uint slot = pack.first_step * LANES + item % LANES;
  global real* impulses = rows->impulses + slot;
  if (CONES && pack.form == CONES_ON_MATRIX) {
    return matrix_contact(rows, link, terms, impulses, factor, measures);
  }

  global real* one = rows->states + 6 * (size_t)max(link.x, 0);
  global real* other = rows->states + 6 * (size_t)max(link.y, 0);
  real state[12], sum = 0;
#pragma unroll
  for (int k = 0; k < 6; ++k) {
    state[k] = link.x >= 0 ? one[k] : 0;
    state[k + 6] = link.y >= 0 ? other[k] : 0;
  }
  if (CONES && pack.form == CONES_ON_BODIES) {
    for (uint step = 0; step < pack.steps; step += 3) {
      sum += body_contact(terms + step * BODY_STEP, &AT(impulses, step), state, factor, measures);
    }
  } else {
    real normal = 0;
    for (uint step = 0; step < pack.steps; ++step) {
      if (pack.looks_up_normals) normal = rows->impulses[AT(rows->normals + slot, step)];
      sum += bounded_row(terms + step * BODY_STEP, &AT(impulses, step), &normal, state, factor,
                         measures);
    }
  }
  if (measures) return sum;
#pragma unroll
  for (int k = 0; k < 6; ++k) {
    if (link.x >= 0) one[k] = state[k];
    if (link.y >= 0) other[k] = state[k + 6];
  }
  return 0;
}
