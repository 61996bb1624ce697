// Operators that make each output from one or two inputs. Needs common.cl and tensor.cl.

Lanes read_operand(Operand o, global const float* in, Share my) {
  const int3 repeat = TRIPLE(o.repeat), at = my.at * TRIPLE(o.step) / repeat + TRIPLE(o.start);
  if ((o.one_channel ? 0 : my.channel) >= o.view.channels || !is_inside(o.view, at))
    return (Lanes)(0.0f);
  if (o.sparse && any(my.at % repeat != 0)) return (Lanes)(0.0f);
  in += element(o.view, my.sample, at);
  return o.scale * (o.one_channel ? (Lanes)(in[0]) : LANES(in + my.channel));
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void combine(
    uint items, Operand a, Operand b, int multiply, float shift, Activation activation, View to,
    global const float* a_in, global const float* b_in, global float* out) {
  if (get_global_id(0) >= items) return;
  const Share my = share_of(to, get_global_id(0));
  const Lanes x = read_operand(a, a_in, my), y = read_operand(b, b_in, my);
  LANES(out + my.element) = activate(activation, (multiply ? x * y : x + y) + shift);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void gather(uint items, View from,
                                                                      View to,
                                                                      global const uint* sources,
                                                                      global const float* in,
                                                                      global float* out) {
  if (get_global_id(0) >= items) return;
  const Share my = share_of(to, get_global_id(0));
  const uint source = sources[get_global_id(0) % (cells_of(to) * to.channels)];
  const uint cell = my.sample * cells_of(from) + source / from.channels;
  out[my.element] = in[from.offset + cell * from.pitch + source % from.channels];
}

// Steps along first, group, filter, tap and channel.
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
