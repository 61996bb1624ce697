// Max pooling, a work-item to WIDTH channels of a cell. Needs common.cl and tensor.cl.
//
// The backward pass gathers, so that it needs no atomics: find_winners records each window's
// argmax, and then each input sums the gradients of the windows that it won.

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void max_pool(Shares shares, View from,
                                                                        Window window, View to,
                                                                        global const float* in,
                                                                        global float* out) {
  if (get_global_id(0) >= shares.items) return;
  const Share my = my_share(shares, to);
  const int3 corner = corner_of(window, my.at);
  const int3 dilation = TRIPLE(window.dilation), end = corner + TRIPLE(window.size) * dilation;
  Lanes most = (Lanes)(-FLT_MAX);
  FOR_EACH(row, corner, (int3)(end.xy, corner.z + 1), dilation) {
    if (!is_inside(from, (int3)(row.xy, 0))) continue;
    const uint start = element(from, my.sample, (int3)(row.xy, 0)) + my.channel;
    // Loads with no branch round them overlap.
#pragma unroll 4
    for (int tap = 0; tap < window.size[2]; ++tap) {
      const int z = corner.z + tap * dilation.z, within = clamp(z, 0, from.size[2] - 1);
      const Lanes value = LOAD(from, in, start + within * from.pitch);
      most = z == within ? larger(most, value) : most;
    }
  }
  STORE(to, out, my.element, most);
}

// The argmax of each window, as the index of an input cell. The first of equal values wins.
typedef VECTOR_OF(uint) Cells;

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void find_winners(
    Shares shares, View from, Window window, View to, global const float* restrict in,
    global Cells* restrict winners) {
  if (get_global_id(0) >= shares.items) return;
  const Share my = my_share(shares, to);
  const int3 corner = corner_of(window, my.at);
  Lanes most = (Lanes)(-INFINITY);
  Cells winner = (Cells)(UINT_MAX);
  FOR_EACH_TAP(window, corner, tap) {
    if (!is_inside(from, tap)) continue;
    const Lanes value = LOAD(from, in, element(from, my.sample, tap) + my.channel);
    winner = select(winner, (Cells)((tap.x * from.size[1] + tap.y) * from.size[2] + tap.z),
                    value > most);
    most = fmax(most, value);
  }
  winners[get_global_id(0)] = winner;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void max_pool_back(
    Shares shares, View from, Window window, View to, global const Cells* restrict winners,
    global const float* in, global float* out) {
  if (get_global_id(0) >= shares.items) return;
  const Share my = my_share(shares, to);
  const uint cell = (my.at.x * to.size[1] + my.at.y) * to.size[2] + my.at.z;
  const int3 first = first_over(window, my.at), end = end_over(window, my.at, from);
  View dense = from;
  dense.offset = 0;
  dense.pitch = from.channels;
  Lanes sum = (Lanes)(0.0f);
  FOR_EACH(output, first, end, (int3)(1)) {
    const Cells winner = winners[(element(dense, my.sample, output) + my.channel) / WIDTH];
    sum += select((Lanes)(0.0f), LOAD(from, in, element(from, my.sample, output) + my.channel),
                  winner == cell);
  }
  STORE(to, out, my.element, sum);
}
