// Operators that slide a window over each channel on its own. Needs common.cl and tensor.cl.

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void max_pool(uint items, View from,
                                                                        Window window, View to,
                                                                        global const float* in,
                                                                        global float* out) {
  if (get_global_id(0) >= items) return;
  const Share my = share_of(to, get_global_id(0));
  const int3 corner = corner_of(window, my.at);
  Lanes most = (Lanes)(-FLT_MAX);
  FOR_EACH_TAP(window, corner, tap) {
    if (is_inside(from, tap))
      most = fmax(most, LANES(in + element(from, my.sample, tap) + my.channel));
  }
  LANES(out + my.element) = most;
}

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
      sum += LANES(weights) * LANES(in + element(from, my.sample, tap) + my.channel);
    weights += to.channels;
  }
  sum = activate(activation, sum + LANES(weights));
  if (skip.channels > 0)
    sum = activate(last, sum + LANES(residual + element(skip, my.sample, my.at) + my.channel));
  LANES(out + my.element) = sum;
}

// `to` gives the output's extent alone.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void unfold(uint items, View from,
                                                                      Window window, View to,
                                                                      uint first,
                                                                      global const float* in,
                                                                      global float* matrix) {
  if (get_global_id(0) >= items) return;
  const int taps = window.size[0] * window.size[1] * window.size[2];
  const int3 place = unflatten(get_global_id(0), (int3)(0, taps, from.channels / WIDTH));
  const uint cell = first + place.x;
  const int3 tap = corner_of(window, unflatten(cell % cells_of(to), TRIPLE(to.size))) +
                   unflatten(place.y, TRIPLE(window.size)) * TRIPLE(window.dilation);
  LANES(matrix + get_global_id(0) * WIDTH) =
      is_inside(from, tap) ? LANES(in + element(from, cell / cells_of(to), tap) + place.z * WIDTH)
                           : (Lanes)(0.0f);
}
