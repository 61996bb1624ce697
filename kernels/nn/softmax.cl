// Softmax and its backward pass. Needs common.cl, tensor.cl and reduce.cl.

// The address of value n of a sample, counted channels first.
uint nth_value(View view, uint sample, uint n) {
  const uint cells = cells_of(view);
  return view.offset + (sample * cells + n % cells) * view.pitch + n / cells;
}

#define NTH(view, array) LOAD(view, array, nth_value(view, sample, n))

// A work-group takes one run of one sample.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void softmax(View from, View to,
                                                                       uint runs, float temperature,
                                                                       global const float* in,
                                                                       global float* out) {
  local float shared[GROUP];
  const uint length = cells_of(from) * from.channels / runs, sample = get_group_id(0) / runs;
  const uint begin = get_group_id(0) % runs * length, end = begin + length,
             first = begin + get_local_id(0);
  float most = -FLT_MAX, sum = 0.0f;
  for (uint n = first; n < end; n += GROUP) most = fmax(most, NTH(from, in));
  most = reduce(most, true, 1, shared);
  for (uint n = first; n < end; n += GROUP) sum += exp((NTH(from, in) - most) / temperature);
  sum = reduce(sum, false, 1, shared);
  for (uint n = first; n < end; n += GROUP) {
    STORE(to, out, nth_value(to, sample, n), exp((NTH(from, in) - most) / temperature) / sum);
  }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void softmax_back(
    View shares, View from, View to, uint runs, float temperature, global const float* out,
    global const float* out_gradient, global float* in_gradient) {
  local float shared[GROUP];
  const uint length = cells_of(from) * from.channels / runs, sample = get_group_id(0) / runs;
  const uint begin = get_group_id(0) % runs * length, end = begin + length,
             first = begin + get_local_id(0);
  float mean = 0.0f;
  for (uint n = first; n < end; n += GROUP) mean += NTH(shares, out) * NTH(from, out_gradient);
  mean = reduce(mean, false, 1, shared);
  for (uint n = first; n < end; n += GROUP) {
    STORE(to, in_gradient, nth_value(to, sample, n),
          NTH(shares, out) * (NTH(from, out_gradient) - mean) / temperature);
  }
}
