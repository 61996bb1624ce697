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

// A filter has `depth` weights, and is padded by zeros to `length`. A group of the result has
// `merged` of the source's along its diagonal.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void repack(
    uint items, uint filters, uint length, uint depth, uint channels, uint merged,
    WeightLayout from, WeightLayout to, int to_tf32, global const float* restrict in,
    global float* restrict out) {
  if (get_global_id(0) >= items) return;
  const int3 at = unflatten(get_global_id(0), (int3)(0, filters, length));
  const uint tap = at.z / channels, channel = at.z % channels;
  const uint own_filters = filters / merged, own_channels = channels / merged,
             block = at.y / own_filters;
  float value = 0.0f;
  if (at.z < depth && channel / own_channels == block)
    value =
        in[weight_at(from, at.x * merged + block, at.y % own_filters, tap, channel % own_channels)];
  store1(STORAGE, out, weight_at(to, at.x, at.y, tap, channel),
         to_tf32 ? as_float((as_uint(value) + 0x1000u) & ~0x1FFFu) : value);
}
