// Views, windows and activations (src/nn/ops/view.hpp). Needs common.cl and storage.cl.

typedef struct {
  uint offset, pitch, channels;
  int size[3], storage;
} View;

typedef struct {
  int size[3], stride[3], dilation[3], before[3];
} Window;

#define TRIPLE(array) ((int3)((array)[0], (array)[1], (array)[2]))

uint cells_of(View view) {
  return (uint)view.size[0] * view.size[1] * view.size[2];
}

bool is_inside(View view, int3 at) {
  return all(at >= 0) && all(at < TRIPLE(view.size));
}

uint element(View view, uint sample, int3 at) {
  return view.offset +
         (((sample * view.size[0] + at.x) * view.size[1] + at.y) * view.size[2] + at.z) *
             view.pitch;
}

int3 corner_of(Window window, int3 at) {
  return at * TRIPLE(window.stride) - TRIPLE(window.before);
}

// Oclgrind misreads max() of a vector and a scalar, so it gets two vectors.
int3 ceil_div3(int3 a, int3 b) {
  return (max(a, (int3)(0)) + b - 1) / b;
}

// [first_over, end_over) are the outputs whose windows span the input cell `at`.
int3 first_over(Window window, int3 at) {
  return ceil_div3(at + TRIPLE(window.before) - (TRIPLE(window.size) - 1) * TRIPLE(window.dilation),
                   TRIPLE(window.stride));
}

int3 end_over(Window window, int3 at, View out) {
  return min((at + TRIPLE(window.before)) / TRIPLE(window.stride) + 1, TRIPLE(out.size));
}

// The tap, counted through the window, at which such an output reads `at`. -1 in a dilation's gaps.
int tap_between(Window window, int3 output, int3 at) {
  const int3 dilation = TRIPLE(window.dilation);
  int3 tap = at - corner_of(window, output);
  if (any(dilation > 1)) {
    if (any(tap % dilation != 0)) return -1;
    tap /= dilation;
  }
  return (tap.x * window.size[1] + tap.y) * window.size[2] + tap.z;
}

#define FOR_EACH(at, first, end, step)                       \
  for (int3 at = (first); at.x < (end).x; at.x += (step).x)  \
    for (at.y = (first).y; at.y < (end).y; at.y += (step).y) \
      for (at.z = (first).z; at.z < (end).z; at.z += (step).z)
#define FOR_EACH_TAP(window, corner, tap)                                           \
  FOR_EACH(tap, corner, corner + TRIPLE((window).size) * TRIPLE((window).dilation), \
           TRIPLE((window).dilation))

// A work-item's share of an output, when each takes WIDTH channels of one cell.
typedef struct {
  int3 at;
  uint sample, channel, element;
} Share;

// How many shares there are, and their extent across the channels and along each axis.
typedef struct {
  uint items;
  Divisor runs, x, y, z;
} Shares;

Share my_share(Shares all, View out) {
  const uint id = get_global_id(0), cell = quotient(id, all.runs);
  Share share;
  share.channel = (id - cell * all.runs.value) * WIDTH;
  share.at = unflatten_by(cell, all.y, all.z);
  share.sample = quotient(share.at.x, all.x);
  share.at.x -= share.sample * all.x.value;
  share.element = out.offset + cell * out.pitch + share.channel;
  return share;
}

// As in src/nn/ops/activation.hpp. Two formulas keep unrolled epilogues short.
typedef struct {
  int curved, gated;
  float a, b, c, d;
} Activation;

#ifdef NVIDIA
// Both in one instruction, with no scaling for subnormal numbers.
Lanes exponential(Lanes x) {
  x *= M_LOG2E_F;
#pragma unroll
  for (int i = 0; i < WIDTH; ++i) asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(((float*)&x)[i]));
  return x;
}

Lanes reciprocal(Lanes x) {
#pragma unroll
  for (int i = 0; i < WIDTH; ++i) asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(((float*)&x)[i]));
  return x;
}
#else
#define exponential exp
#define reciprocal(x) (1.0f / (x))
#endif

// Families of activations. Where a build option names one, the others' code is left out.
#define LINEAR 0
#define RECTIFIER 1  // max(a x, x)
#define GATED 2
#define ANY 3

Lanes rectified(Activation f, Lanes x) {
  return fmax(f.a * x, x);
}

// At the input, or equally at the output.
Lanes rectifier_slope(Activation f, Lanes x) {
  return select((Lanes)(f.a), (Lanes)(1.0f), x > 0.0f);
}

// What is not finite stays so, here and in every operator, so that an overflow reaches the outputs.
Lanes activate(int family, Activation f, Lanes x) {
  if (family <= RECTIFIER) return family == LINEAR ? x : rectified(f, x);
  if (family == ANY && !f.curved) {
    const Lanes y = fmax(f.a * x, f.b * x);
    return f.c < INFINITY ? fmin(y, f.c) + 0.0f * x : y;
  }
  const Lanes e = exponential(fmin(x, 20.0f)), p = e * (f.a * e + f.b),
              y = (p + f.c) * reciprocal(p + f.d);
  return family == GATED || f.gated ? x * y : y + 0.0f * x;
}

// Unlike fmax, it keeps a NaN.
Lanes larger(Lanes a, Lanes b) {
#if NVIDIA >= 8
#pragma unroll
  for (int i = 0; i < WIDTH; ++i)
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(((float*)&a)[i]) : "f"(((float*)&b)[i]));
  return a;
#else
  return select(a, b, b > a || isnan(b));
#endif
}

Lanes slope(int family, Activation f, Lanes x) {
  if (family <= RECTIFIER) return family == LINEAR ? (Lanes)(1.0f) : rectifier_slope(f, x);
  if (family == ANY && !f.curved)
    return select(select((Lanes)(f.a), (Lanes)(f.b), x > 0.0f), (Lanes)(0.0f), x > f.c);
  const Lanes e = exponential(fmin(x, 20.0f)), p = e * (f.a * e + f.b);
  const Lanes inverse = reciprocal(p + f.d);
  const Lanes rise = e * (2.0f * f.a * e + f.b) * inverse * inverse * (f.d - f.c);
  return family == GATED || f.gated ? x * rise + (p + f.c) * inverse : rise;
}
