// The split-K reduction of weight_gradient.cl. Needs common.cl and reduce.cl.

// Where weight `i` lies in a part, whose matrices each have `merged` groups along the diagonal,
// and `padded` rows to a tap of each.
uint on_diagonal(uint i, uint merged, uint taps, uint channels, uint padded, uint filters) {
  const int3 at = unflatten(i, (int3)(0, channels, filters));
  const uint group = at.x / taps, block = group % merged;
  const uint row = ((group / merged * taps + at.x % taps) * merged + block) * padded + at.y;
  return (row * merged + block) * filters + at.z;
}

// Adds `parts` arrays of `count`, in a fixed order, to the gradients from `first` on. A work-group
// takes `lanes` values, and its work-items stride over the parts.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void add_parts(
    uint count, uint parts, uint lanes, uint merged, uint taps, uint channels, uint padded,
    uint filters, global const float* restrict in, global float* restrict gradients, uint first) {
  local float shared[GROUP];
  const uint item = get_local_id(0), i = get_group_id(0) * lanes + item % lanes;
  in += merged * padded > channels ? on_diagonal(i, merged, taps, channels, padded, filters) : i;
  const uint apart = count / channels * padded * merged;
  float sum = 0.0f;
#pragma unroll 4
  for (uint part = item / lanes; part < parts && i < count; part += GROUP / lanes)
    sum += in[part * apart];
  sum = reduce(sum, false, lanes, shared);
  if (item < lanes && i < count) gradients[first + i] += sum;
}
