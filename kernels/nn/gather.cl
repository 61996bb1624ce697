// A permutation of each sample, by a table. Needs common.cl and tensor.cl.

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void gather(Shares shares, View from,
                                                                      View to,
                                                                      global const uint* sources,
                                                                      global const float* in,
                                                                      global float* out) {
  if (get_global_id(0) >= shares.items) return;
  const Share my = my_share(shares, to);
  const uint source = sources[get_global_id(0) % (cells_of(to) * to.channels)];
  const uint cell = my.sample * cells_of(from) + source / from.channels;
  STORE(to, out, my.element,
        LOAD(from, in, from.offset + cell * from.pitch + source % from.channels));
}
