// Direct depthwise convolution with a fused epilogue, on channels-last tensors. A work-item
// computes WIDTH channels of one output cell, with no local memory. It is memory-bound.
// Needs common.cl and tensor.cl.

// `weights` is [tap][channel], and then the bias. A `skip` without channels is no residual.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void depthwise(
    uint items, View from, Window window, View skip, View to, Activation activation,
    Activation last, global const float* restrict weights, global const float* in,
    global const float* residual, global float* out) {
  if (get_global_id(0) >= items) return;
  const Share my = share_of(to, get_global_id(0));
  const int3 corner = corner_of(window, my.at);
  weights += my.channel;
  Lanes sum = (Lanes)(0.0f);
  FOR_EACH_TAP(window, corner, tap) {
    if (is_inside(from, tap))
      sum += LANES(weights) * LOAD(from, in, element(from, my.sample, tap) + my.channel);
    weights += to.channels;
  }
  sum = activate(activation, sum + LANES(weights));
  if (skip.channels > 0)
    sum = activate(last, sum + LOAD(skip, residual, element(skip, my.sample, my.at) + my.channel));
  STORE(to, out, my.element, sum);
}
