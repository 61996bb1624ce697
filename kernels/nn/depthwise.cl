// Depthwise convolution and its two gradients, on channels-last tensors. A work-item takes WIDTH
// channels of a STRIP of output cells along z, whose windows share their loads. Memory is the
// bound. Needs tensor.cl. Build options: STRIP; TAPS, STRIDE and DILATION, along z.

#define SPAN ((STRIP - 1) * STRIDE + (TAPS - 1) * DILATION + 1)

typedef struct {
  View in, out;
  Window window;
  Divisor runs, strips, rows, planes;  // of the output: across its channels, and along z, y and x
} Strips;

// The first cell of a strip, and its sample (.w).
int4 strip_at(Strips s, uint index) {
  const int3 at = unflatten_by(index, s.rows, s.strips);
  const uint sample = quotient(at.x, s.planes);
  return (int4)(at.x - sample * s.planes.value, at.y, at.z * STRIP, sample);
}

// Runs PRODUCT(cell, tap, value) for each cell of a strip and each tap of one row of its window.
#define FOR_EACH_PRODUCT(s, in, sample, corner, channel, PRODUCT)                      \
  _Pragma("unroll") for (int z = 0; z < SPAN; ++z) {                                   \
    const bool inside = (uint)((corner).z + z) < (uint)(s).in.size[2];                 \
    const uint index = element((s).in, sample, corner) + z * (s).in.pitch + (channel); \
    const Lanes value = LOAD_IF(inside, (s).in, in, index);                            \
    _Pragma("unroll") for (int cell = 0; cell < STRIP; ++cell) {                       \
      const int reach = z - cell * STRIDE;                                             \
      if (reach >= 0 && reach % DILATION == 0 && reach / DILATION < TAPS)              \
        PRODUCT(cell, reach / DILATION, value);                                        \
    }                                                                                  \
  }

bool row_exists(View view, int3 at) {
  return (uint)at.x < (uint)view.size[0] && (uint)at.y < (uint)view.size[1];
}

// `weights` is [tap][channel], and then the bias. A `skip` without channels is no residual.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void depthwise(
    uint items, Strips s, View skip, Activation activation, Activation last,
    global const float* restrict weights, global const float* in, global const float* residual,
    global float* out) {
  if (get_global_id(0) >= items) return;
  const uint strip = quotient(get_global_id(0), s.runs),
             channel = (get_global_id(0) - strip * s.runs.value) * WIDTH;
  const int4 at = strip_at(s, strip);
  const int3 corner = corner_of(s.window, at.xyz);
  weights += channel;
  Lanes sums[STRIP] = {0.0f};
#define CONVOLVE(cell, tap, value) sums[cell] += LANES(weights + (tap)*s.out.channels) * value
  for (int x = 0; x < s.window.size[0]; ++x) {
    for (int y = 0; y < s.window.size[1]; ++y, weights += TAPS * s.out.channels) {
      const int3 row = corner + (int3)(x, y, 0) * TRIPLE(s.window.dilation);
      if (row_exists(s.in, row)) FOR_EACH_PRODUCT(s, in, at.w, row, channel, CONVOLVE)
    }
  }
#pragma unroll
  for (int cell = 0; cell < STRIP; ++cell) {
    const int3 own = at.xyz + (int3)(0, 0, cell);
    if (own.z >= s.out.size[2]) break;
    Lanes sum = activate(ANY, activation, sums[cell] + LANES(weights));
    if (skip.channels > 0)
      sum = activate(ANY, last, sum + LOAD(skip, residual, element(skip, at.w, own) + channel));
    STORE(s.out, out, element(s.out, at.w, own) + channel, sum);
  }
}

// A work-group takes `lanes` runs of channels, one row of the window and one of `parts` shares of
// the strips, and stores its sums as [part][channel][tap].
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void depthwise_weights_back(
    Strips s, uint strips, uint lanes, uint parts, global const float* restrict in,
    global const float* restrict gradient, global float* restrict out) {
  local Lanes shared[TAPS][GROUP];
  const uint item = get_local_id(0), rows = s.window.size[0] * s.window.size[1];
  const int3 block =
      unflatten(get_group_id(0), (int3)(0, (s.runs.value + lanes - 1) / lanes, rows));
  const uint run = block.y * lanes + item % lanes, channel = min(run, s.runs.value - 1) * WIDTH;
  const int3 tap_row =
      (int3)(block.z / s.window.size[1], block.z % s.window.size[1], 0) * TRIPLE(s.window.dilation);
  Lanes sums[TAPS] = {0.0f};
  for (uint strip = block.x * (GROUP / lanes) + item / lanes; strip < strips;
       strip += parts * (GROUP / lanes)) {
    const int4 at = strip_at(s, strip);
    const int3 row = corner_of(s.window, at.xyz) + tap_row;
    if (!row_exists(s.in, row)) continue;
    Lanes upstream[STRIP];
#pragma unroll
    for (int cell = 0; cell < STRIP; ++cell) {
      upstream[cell] = LOAD_IF(at.z + cell < s.out.size[2], s.out, gradient,
                               element(s.out, at.w, at.xyz) + cell * s.out.pitch + channel);
    }
#define CORRELATE(cell, tap, value) sums[tap] += upstream[cell] * value
    FOR_EACH_PRODUCT(s, in, at.w, row, channel, CORRELATE)
  }
#pragma unroll
  for (int tap = 0; tap < TAPS; ++tap) shared[tap][item] = sums[tap];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint n = item; n < TAPS * lanes * WIDTH; n += GROUP) {
    const uint tap = n % TAPS, own = block.y * lanes * WIDTH + n / TAPS;
    float sum = 0.0f;
    for (uint other = n / TAPS; other < GROUP * WIDTH; other += lanes * WIDTH)
      sum += ((local float*)shared[tap])[other];
    if (own < s.out.channels)
      out[((block.x * s.out.channels + own) * rows + block.z) * TAPS + tap] = sum;
  }
}

// The input's gradient at any stride, as a gather, plus any `added`. It has no strips.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void depthwise_back(
    Shares shares, View from, Window window, View added, View to,
    global const float* restrict weights, global const float* in, global const float* addend,
    global float* out) {
  if (get_global_id(0) >= shares.items) return;
  const Share my = my_share(shares, to);
  const int3 first = first_over(window, my.at), end = end_over(window, my.at, from);
  Lanes sum = added.channels > 0
                  ? LOAD(added, addend, element(added, my.sample, my.at) + my.channel)
                  : (Lanes)(0.0f);
  FOR_EACH(output, first, end, (int3)(1)) {
    const int tap = tap_between(window, output, my.at);
    if (tap >= 0)
      sum += LANES(weights + tap * to.channels + my.channel) *
             LOAD(from, in, element(from, my.sample, output) + my.channel);
  }
  STORE(to, out, my.element, sum);
}
