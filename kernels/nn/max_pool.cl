// Max pooling, a work-item to WIDTH channels of a cell. Needs common.cl and tensor.cl.
//
// The backward pass gathers, so that it needs no atomics: find_winners records each window's
// argmax, and then each input sums the gradients of the windows that it won.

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
      most = larger(most, LOAD(from, in, element(from, my.sample, tap) + my.channel));
  }
  STORE(to, out, my.element, most);
}

// The argmax of each window, as the index of an input cell. The first of equal values wins.
typedef VECTOR_OF(uint) Cells;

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
    const Lanes value = LOAD(from, in, element(from, my.sample, tap) + my.channel);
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
    sum += select((Lanes)(0.0f), LOAD(from, in, element(from, my.sample, output) + my.channel),
                  winner == cell);
  }
  STORE(to, out, my.element, sum);
}
