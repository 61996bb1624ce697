// Dropout, by a hash of each element's index. Needs common.cl and tensor.cl.

// As dropout_draw in src/nn/ops/dropout.hpp.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void dropout(uint items, View from,
                                                                       View to, uint key,
                                                                       uint least, float scale,
                                                                       global const float* in,
                                                                       global float* out) {
  const uint n = get_global_id(0), cell = n / to.channels, channel = n % to.channels;
  if (n >= items) return;
  uint x = n * 0x9E3779B1u + key;
  x = (x ^ x >> 16) * 0x7FEB352Du + (key >> 7);
  x = (x ^ x >> 15) * 0x846CA68Bu;
  const float value = LOAD(from, in, from.offset + cell * from.pitch + channel);
  STORE(to, out, to.offset + cell * to.pitch + channel,
        value * ((x ^ x >> 16) >= least ? scale : 0.0f));
}
