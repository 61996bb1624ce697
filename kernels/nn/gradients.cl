// Backward passes in which a work-item collects one input's gradient, so that none needs an atomic.
// Needs common.cl and tensor.cl. `from` is the output's gradient, and `to` the input's.

// Oclgrind misreads max() of a vector and a scalar, so this file gives it two vectors.
int3 ceil_div3(int3 a, int3 b) {
  return (max(a, (int3)(0)) + b - 1) / b;
}

// The outputs whose windows span `at` run from the first up to the end.
int3 first_over(Window window, int3 at) {
  return ceil_div3(at + TRIPLE(window.before) - (TRIPLE(window.size) - 1) * TRIPLE(window.dilation),
                   TRIPLE(window.stride));
}

int3 end_over(Window window, int3 at, View out) {
  return min((at + TRIPLE(window.before)) / TRIPLE(window.stride) + 1, TRIPLE(out.size));
}

// `from` has the windows' gradients as channels, [group][tap][channel].
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void unfold_back(
    uint items, View from, Window window, uint groups, View to, global const float* restrict in,
    global float* restrict out) {
  if (get_global_id(0) >= items) return;
  const Share my = share_of(to, get_global_id(0));
  const uint each = to.channels / groups;
  const int3 first = first_over(window, my.at), end = end_over(window, my.at, from),
             dilation = TRIPLE(window.dilation);
  in += my.channel / each * (from.channels / groups) + my.channel % each;
  Lanes sum = (Lanes)(0.0f);
  FOR_EACH(output, first, end, (int3)(1)) {
    int3 tap = my.at - corner_of(window, output);
    if (any(dilation > 1)) {
      if (any(tap % dilation != 0)) continue;
      tap /= dilation;
    }
    sum += LANES(in + element(from, my.sample, output) +
                 ((tap.x * window.size[1] + tap.y) * window.size[2] + tap.z) * each);
  }
  LANES(out + my.element) = sum;
}

// For each output, where in the input the first of its window's largest values lies, as a cell.
#if WIDTH == 4
typedef uint4 Cells;
#else
typedef uint Cells;
#endif

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void find_winners(
    uint items, View from, Window window, View to, global const float* restrict in,
    global Cells* restrict winners) {
  if (get_global_id(0) >= items) return;
  const Share my = share_of(to, get_global_id(0));
  const int3 corner = corner_of(window, my.at);
  Lanes most = (Lanes)(-INFINITY);
  Cells winner = (Cells)(UINT_MAX);
  FOR_EACH_TAP(window, corner, tap) {
    if (!is_inside(from, tap)) continue;
    const Lanes value = LANES(in + element(from, my.sample, tap) + my.channel);
    winner = select(winner, (Cells)((tap.x * from.size[1] + tap.y) * from.size[2] + tap.z),
                    value > most);
    most = fmax(most, value);
  }
  winners[get_global_id(0)] = winner;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void max_pool_back(
    uint items, View from, Window window, View to, global const Cells* restrict winners,
    global const float* in, global float* out) {
  if (get_global_id(0) >= items) return;
  const Share my = share_of(to, get_global_id(0));
  const uint cell = (my.at.x * to.size[1] + my.at.y) * to.size[2] + my.at.z;
  const int3 first = first_over(window, my.at), end = end_over(window, my.at, from);
  View dense = from;
  dense.offset = 0;
  dense.pitch = from.channels;
  Lanes sum = (Lanes)(0.0f);
  FOR_EACH(output, first, end, (int3)(1)) {
    const Cells winner = winners[(element(dense, my.sample, output) + my.channel) / WIDTH];
    sum += select((Lanes)(0.0f), LANES(in + element(from, my.sample, output) + my.channel),
                  winner == cell);
  }
  LANES(out + my.element) = sum;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void operand_back(uint items, View from,
                                                                            Operand o,
                                                                            global const float* in,
                                                                            global float* out) {
  if (get_global_id(0) >= items) return;
  const Share my = share_of(o.view, get_global_id(0));
  const int3 step = TRIPLE(o.step), repeat = TRIPLE(o.repeat), size = TRIPLE(from.size),
             at = my.at - TRIPLE(o.start);
  // Along an axis with no step, every output reads the start.
  const int3 first = select(ceil_div3(at * repeat, max(step, (int3)(1))), (int3)(0), step == 0);
  const int3 end = select(min(ceil_div3((at + 1) * repeat, max(step, (int3)(1))), size),
                          select((int3)(0), size, at == 0), step == 0);
  const uint last =
      o.one_channel ? (my.channel == 0 ? from.channels : 0) : min(my.channel + 1, from.channels);
  Lanes sum = (Lanes)(0.0f);
  FOR_EACH(output, first, end, (int3)(1)) {
    if (o.sparse && any(output % repeat != 0)) continue;
    for (uint channel = my.channel; channel < last; ++channel)
      sum += LANES(in + element(from, my.sample, output) + channel);
  }
  LANES(out + my.element) = o.scale * sum;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void activate_back(
    uint items, Activation activation, View from, View to, global const float* in,
    global float* gradient) {
  if (get_global_id(0) >= items) return;
  const Share my = share_of(to, get_global_id(0));
  LANES(gradient + my.element) *=
      slope(activation, LANES(in + element(from, my.sample, my.at) + my.channel));
}

// As dropout_draw in src/nn/ops/training_ops.hpp.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void dropout(uint items, View from,
                                                                       View to, uint key,
                                                                       uint least, float scale,
                                                                       global const float* in,
                                                                       global float* out) {
  const uint n = get_global_id(0), cell = n / to.channels, channel = n % to.channels;
  if (n >= items) return;
  uint x = n * 0x9E3779B1u + key;
  x = (x ^ x >> 16) * 0x7FEB352Du + (key >> 7);
  x = (x ^ x >> 15) * 0x846CA68Bu;
  out[to.offset + cell * to.pitch + channel] =
      in[from.offset + cell * from.pitch + channel] * ((x ^ x >> 16) >= least ? scale : 0.0f);
}
