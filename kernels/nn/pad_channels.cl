// Copies a tensor into 16 bits, with its channels padded by zeros to a multiple of four, so that a
// convolution can fetch it in runs. Needs tensor.cl. Build option: INPUT, the source's storage.

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void pad_channels(
    uint items, Divisor runs, View from, global const float* restrict in,
    global float* restrict out) {
  if (get_global_id(0) >= items) return;
  const uint cell = quotient(get_global_id(0), runs),
             channel = (get_global_id(0) - cell * runs.value) * 4;
  float values[4];
#pragma unroll
  for (uint i = 0; i < 4; ++i)
    values[i] = load1(INPUT, in, from.offset + cell * from.pitch + channel + i,
                      channel + i < from.channels);
  store4(STORAGE, out, 4 * get_global_id(0), vload4(0, values));
}
