// Copies weights from one layout to another, and may round them to tf32. Needs common.cl.

// The offset of the first weight, and the stride of each axis.
typedef struct {
  int first, group, filter, tap, channel;
} WeightLayout;

int weight_at(WeightLayout layout, int3 at, int channel) {
  return layout.first + at.x * layout.group + at.y * layout.filter + at.z * layout.tap +
         channel * layout.channel;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void repack(
    uint items, uint filters, uint taps, uint channels, WeightLayout from, WeightLayout to,
    int to_tf32, global const uint* restrict in, global uint* restrict out) {
  const uint id = get_global_id(0);
  if (id >= items) return;
  const int3 at = unflatten(id / channels, (int3)(0, filters, taps));
  const uint bits = in[weight_at(from, at, id % channels)];
  out[weight_at(to, at, id % channels)] = to_tf32 ? (bits + 0x1000u) & ~0x1FFFu : bits;
}
