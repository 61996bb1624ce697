// The elementwise operator of src/nn/ops/combine.hpp. Needs common.cl and tensor.cl.
// Its backward pass gathers each input's gradient, so that it needs no atomics.

typedef struct {
  View view;  // without channels if the operand is absent
  float scale;
  int step[3], repeat[3], start[3];
  int one_channel, sparse;
} Operand;

Lanes read_operand(Operand o, global const float* in, Share my) {
  const int3 repeat = TRIPLE(o.repeat);
  const bool repeats = repeat.x * repeat.y * repeat.z > 1;
  int3 at = my.at * TRIPLE(o.step);
  if (repeats) at /= repeat;
  at += TRIPLE(o.start);
  if ((o.one_channel ? 0 : my.channel) >= o.view.channels || !is_inside(o.view, at))
    return (Lanes)(0.0f);
  if (o.sparse && repeats && any(my.at % repeat != 0)) return (Lanes)(0.0f);
  const uint cell = element(o.view, my.sample, at);
  return o.scale * (o.one_channel ? (Lanes)(load1(STORAGE_OF(o.view), in, cell, true))
                                  : LOAD(o.view, in, cell + my.channel));
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void combine(
    Shares shares, Operand a, Operand b, int multiply, float shift, Activation activation, View to,
    global const float* a_in, global const float* b_in, global float* out) {
  if (get_global_id(0) >= shares.items) return;
  const Share my = my_share(shares, to);
  const Lanes x = read_operand(a, a_in, my), y = read_operand(b, b_in, my);
  STORE(to, out, my.element, activate(ANY, activation, (multiply ? x * y : x + y) + shift));
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void operand_back(Shares shares,
                                                                            View from, Operand o,
                                                                            global const float* in,
                                                                            global float* out) {
  if (get_global_id(0) >= shares.items) return;
  const Share my = my_share(shares, o.view);
  const int3 step = TRIPLE(o.step), repeat = TRIPLE(o.repeat), size = TRIPLE(from.size),
             at = my.at - TRIPLE(o.start);
  if (!o.one_channel && repeat.x * repeat.y * repeat.z == 1 && step.x * step.y * step.z > 0) {
    const int3 output = at / step;
    const bool is_read =
        all(output * step == at) && is_inside(from, output) && my.channel < from.channels;
    STORE(o.view, out, my.element,
          is_read ? o.scale * LOAD(from, in, element(from, my.sample, output) + my.channel)
                  : (Lanes)(0.0f));
    return;
  }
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
      sum += LOAD(from, in, element(from, my.sample, output) + channel);
  }
  STORE(o.view, out, my.element, o.scale * sum);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void activate_back(
    Shares shares, Activation activation, View from, View to, global const float* in,
    global float* gradient) {
  if (get_global_id(0) >= shares.items) return;
  const Share my = my_share(shares, to);
  const Lanes x = LOAD(from, in, element(from, my.sample, my.at) + my.channel);
  STORE(to, gradient, my.element, LOAD(to, gradient, my.element) * slope(ANY, activation, x));
}
