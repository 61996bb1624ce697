// im2col, and col2im as a gather that needs no atomics. Needs common.cl and tensor.cl.

// `to` gives the output's extent alone. The matrix is in fp32.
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
      is_inside(from, tap)
          ? LOAD(from, in, element(from, cell / cells_of(to), tap) + place.z * WIDTH)
          : (Lanes)(0.0f);
}

// `from` has the windows' gradients as channels, [group][tap][channel].
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void unfold_back(
    Shares shares, View from, Window window, uint groups, View to, global const float* restrict in,
    global float* restrict out) {
  if (get_global_id(0) >= shares.items) return;
  const Share my = my_share(shares, to);
  const uint each = to.channels / groups;
  const int3 first = first_over(window, my.at), end = end_over(window, my.at, from);
  const uint channel = my.channel / each * (from.channels / groups) + my.channel % each;
  Lanes sum = (Lanes)(0.0f);
  FOR_EACH(output, first, end, (int3)(1)) {
    const int tap = tap_between(window, output, my.at);
    if (tap >= 0) sum += LOAD(from, in, element(from, my.sample, output) + channel + tap * each);
  }
  STORE(to, out, my.element, sum);
}
