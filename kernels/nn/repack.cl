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

// The result's. A filter has `depth` weights, and is padded by zeros to `length`. A group has
// `merged` of the source's along its diagonal, and all that for each of `phases`.
typedef struct {
  Divisor length, channels, own_channels, filters, phase_filters, own_filters;
  uint depth, merged, source_channels;  // past which a tap has zeros
  int has_taps, to_tf32;
} Packing;

// `taps` may give, for each phase and tap, the source's tap or -1 for zeros.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void repack(
    uint items, Packing p, WeightLayout from, WeightLayout to, global const int* restrict taps,
    global const float* restrict in, global float* restrict out) {
  if (get_global_id(0) >= items) return;
  const int3 at = unflatten_by(get_global_id(0), p.filters, p.length);
  const uint tap = quotient(at.z, p.channels), channel = at.z - tap * p.channels.value;
  const uint phase = quotient(at.y, p.phase_filters), filter = at.y - phase * p.phase_filters.value;
  const uint block = quotient(filter, p.own_filters);
  float value = 0.0f;
  if (at.z < p.depth && quotient(channel, p.own_channels) == block && channel < p.source_channels) {
    const int source = p.has_taps ? taps[phase * quotient(p.depth, p.channels) + tap] : tap;
    if (source >= 0)
      value = in[weight_at(from, at.x * p.merged + block, filter - block * p.own_filters.value,
                           source, channel - block * p.own_channels.value)];
  }
  store1(STORAGE, out, weight_at(to, at.x, at.y, tap, channel),
         p.to_tf32 ? as_float((as_uint(value) + 0x1000u) & ~0x1FFFu) : value);
}
