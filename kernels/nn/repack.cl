// Copies weights from one layout to another, and may round them to tf32 or store them in 16 bits.
// Needs storage.cl.

// The offset of the first weight, and the stride of each axis.
typedef struct {
  int first, group, filter, tap, channel;
} WeightLayout;

int weight_at(WeightLayout layout, int group, int filter, int tap, int channel) {
  return layout.first + group * layout.group + filter * layout.filter + tap * layout.tap +
         channel * layout.channel;
}

// The result's. A filter has `depth` weights, and is padded by zeros. A group has
// `merged` of the source's along its diagonal, and all that for each of `phases`.
typedef struct {
  Divisor channels, own_channels, filters, phase_filters, own_filters;
  Divisor runs;                         // of WIDTH, in a filter
  uint depth, merged, source_channels;  // past which a tap has zeros
  int has_taps, to_tf32;
} Packing;

// `taps` may give, for each phase and tap, the source's tap or -1 for zeros.
float packed(Packing p, WeightLayout from, global const int* taps, global const float* in,
             int3 at) {
  const uint tap = quotient(at.z, p.channels), channel = at.z - tap * p.channels.value;
  const uint phase = quotient(at.y, p.phase_filters), filter = at.y - phase * p.phase_filters.value;
  const uint block = quotient(filter, p.own_filters);
  bool exists =
      at.z < p.depth && quotient(channel, p.own_channels) == block && channel < p.source_channels;
  const int source = p.has_taps && exists ? taps[phase * quotient(p.depth, p.channels) + tap] : tap;
  exists = exists && source >= 0;
  const float value =
      in[exists ? weight_at(from, at.x * p.merged + block, filter - block * p.own_filters.value,
                            source, channel - block * p.own_channels.value)
                : 0];
  return !exists ? 0.0f : p.to_tf32 ? as_float((as_uint(value) + 0x1000u) & ~0x1FFFu) : value;
}

// A work-item takes WIDTH weights of a filter, and its neighbours those that lie beside them in the
// source.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void repack(
    uint items, Packing p, WeightLayout from, WeightLayout to, global const int* restrict taps,
    global const float* restrict in, global float* restrict out) {
  const uint id = get_global_id(0);
  if (id >= items) return;
  const int3 at = (from.filter == 1 ? unflatten_by(id, p.runs, p.filters).xzy
                                    : unflatten_by(id, p.filters, p.runs)) *
                  (int3)(1, 1, WIDTH);
  Lanes values;
#pragma unroll
  for (int i = 0; i < WIDTH; ++i)
    ((float*)&values)[i] = packed(p, from, taps, in, at + (int3)(0, 0, i));
  const uint tap = quotient(at.z, p.channels);
  JOIN(store, WIDTH)
  (STORAGE, out, weight_at(to, at.x, at.y, tap, at.z - tap * p.channels.value), values);
}
