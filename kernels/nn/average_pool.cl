// Global average pooling. Needs common.cl and tensor.cl.

// A work-group takes `lanes` runs of channels of one sample, and its work-items stride over the
// cells.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void average_pool(
    View from, View to, uint lanes, global const float* restrict in, global float* restrict out) {
  local Lanes shared[GROUP];
  const uint item = get_local_id(0), across = (to.channels / WIDTH + lanes - 1) / lanes,
             cells = cells_of(from);
  const uint sample = get_group_id(0) / across,
             channel = (get_group_id(0) % across * lanes + item % lanes) * WIDTH;
  const uint first = from.offset + sample * cells * from.pitch + min(channel, to.channels - WIDTH);
  Lanes sum = (Lanes)(0.0f);
#pragma unroll 8
  for (uint cell = item / lanes; cell < cells; cell += GROUP / lanes)
    sum += LOAD(from, in, first + cell * from.pitch);
  shared[item] = sum;
  for (uint apart = GROUP / 2; apart >= lanes; apart /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < apart) shared[item] += shared[item + apart];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < lanes && channel < to.channels)
    STORE(to, out, to.offset + sample * to.pitch + channel, shared[item] / cells);
}
