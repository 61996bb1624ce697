// The operators of MeanOps (src/field/mean/device_mean.hpp). Build option: GROUP.

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void pick_values(
    global const float* values, global const uint* indices, uint count, global float* out) {
  if (get_global_id(0) < count) out[get_global_id(0)] = values[indices[get_global_id(0)]];
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void add_frame(global const float* frame,
                                                                         uint count, uint earlier,
                                                                         global float* mean,
                                                                         global float* squares,
                                                                         int has_squares) {
  const uint i = get_global_id(0);
  if (i >= count) return;
  const float share = 1.0f / (earlier + 1), before = earlier > 0 ? mean[i] : 0.0f,
              gap = frame[i] - before;
  mean[i] = earlier > 0 ? before + gap * share : gap;
  if (has_squares) squares[i] = earlier > 0 ? squares[i] + gap * gap * (1.0f - share) : 0.0f;
}
