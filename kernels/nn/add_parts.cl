// The split-K reduction of weight_gradient.cl. Needs reduce.cl.

// Adds `parts` arrays of `count`, in a fixed order, to the gradients from `first` on. A work-group
// takes `lanes` values, and its work-items stride over the parts.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void add_parts(
    uint count, uint parts, uint lanes, global const float* restrict in,
    global float* restrict gradients, uint first) {
  local float shared[GROUP];
  const uint item = get_local_id(0), i = get_group_id(0) * lanes + item % lanes;
  float sum = 0.0f;
  for (uint part = item / lanes; part < parts && i < count; part += GROUP / lanes)
    sum += in[part * count + i];
  sum = reduce(sum, false, lanes, shared);
  if (item < lanes && i < count) gradients[first + i] += sum;
}
