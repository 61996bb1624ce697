// Global average pooling. Needs common.cl, tensor.cl and reduce.cl.

// A work-group takes `lanes` channels of one sample, and its work-items stride over the cells.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void average_pool(View from, View to,
                                                                            uint lanes,
                                                                            global const float* in,
                                                                            global float* out) {
  local float shared[GROUP];
  const uint item = get_local_id(0), across = (to.channels + lanes - 1) / lanes,
             cells = cells_of(from);
  const uint sample = get_group_id(0) / across,
             channel = get_group_id(0) % across * lanes + item % lanes;
  const uint first = from.offset + sample * cells * from.pitch + min(channel, to.channels - 1);
  float sum = 0.0f;
  for (uint cell = item / lanes; cell < cells; cell += GROUP / lanes)
    sum += LOAD(from, in, first + cell * from.pitch);
  sum = reduce(sum, false, lanes, shared);
  if (item < lanes && channel < to.channels)
    STORE(to, out, to.offset + sample * to.pitch + channel, sum / cells);
}
