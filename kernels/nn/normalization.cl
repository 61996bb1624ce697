// Biases, batch norm and activations in training (src/nn/convolution/convolution_ops.hpp), forward
// and back. Needs common.cl, tensor.cl and reduce.cl. Views of the sums z are dense.
//
// A reduction over the batch has two stages, with no atomics. In the first, a work-group takes
// `lanes` runs of channels and a part of the cells, and stores two sums as [part][2][channel]. In
// the second, a work-group finishes one channel. With a few operations a value, memory is the
// bound.

// The rows of `kept`, saved for the backward pass. out = activation((z - mean) * gain + bias).
enum { MEAN, GAIN, BIAS, INVERSE, MEAN_GRADIENT, MEAN_PRODUCT };
#define KEPT(row, channel) LANES(kept + (row)*channels + (channel))

typedef struct {
  uint cells, channels, lanes, parts;
  int storage;  // of z
} Sums;

// With `back`, backpropagates through the activation, and sums g and g (z - mean). Without, sums z
// and z², shifted by the batch's first value so that a large mean does not cancel the variance.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void channel_sums(
    Sums s, int back, Activation activation, View view, global const float* restrict z,
    global const float* restrict kept, global float* gradient, global float* restrict partials) {
  local Lanes shared[2][GROUP];
  const uint item = get_local_id(0), channels = s.channels, rows = GROUP / s.lanes,
             part = get_group_id(0) % s.parts;
  const uint channel = (get_group_id(0) / s.parts * s.lanes + item % s.lanes) * WIDTH;
  Lanes first = (Lanes)(0.0f), second = (Lanes)(0.0f);
  if (channel < channels) {
    const Lanes origin = back ? KEPT(MEAN, channel) : LOAD(s, z, channel);
    for (uint cell = part * rows + item / s.lanes; cell < s.cells; cell += s.parts * rows) {
      const Lanes x = LOAD(s, z, cell * channels + channel) - origin;
      Lanes value = x;
      if (back) {
        const uint own = view.offset + cell * view.pitch + channel;
        value = LOAD(view, gradient, own) *
                slope(activation, x * KEPT(GAIN, channel) + KEPT(BIAS, channel));
        STORE(view, gradient, own, value);
      }
      first += value;
      second += value * x;
    }
  }
  shared[0][item] = first;
  shared[1][item] = second;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item >= s.lanes || channel >= channels) return;
  for (uint other = item + s.lanes; other < GROUP; other += s.lanes) {
    first += shared[0][other];
    second += shared[1][other];
  }
  LANES(partials + 2 * part * channels + channel) = first;
  LANES(partials + (2 * part + 1) * channels + channel) = second;
}

float2 total_of(Sums s, global const float* partials, local float* shared) {
  float2 sum = (float2)(0.0f);
  partials += get_group_id(0);
  for (uint part = get_local_id(0); part < s.parts; part += GROUP)
    sum += (float2)(partials[2 * part * s.channels], partials[(2 * part + 1) * s.channels]);
  sum.x = reduce(sum.x, false, 1, shared);
  sum.y = reduce(sum.y, false, 1, shared);
  return sum;
}

// Without parts, a batch norm uses its rolling mean and variance.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void keep_moments(
    Sums s, int batch_norm, uint biases, float epsilon, float rolling, global const float* z,
    global const float* partials, global float* values, global float* kept) {
  local float shared[GROUP];
  const float2 moments = total_of(s, partials, shared) / s.cells;
  if (get_local_id(0) > 0) return;
  const uint channel = get_group_id(0), channels = s.channels;
  global float* own = values + biases + channel;
  float mean = 0.0f, inverse = 1.0f, scale = 1.0f;
  if (batch_norm) {
    float variance = own[3 * channels];
    mean = own[2 * channels];
    if (s.parts > 0) {
      mean = load1(s.storage, z, channel) + moments.x;
      variance = fmax(moments.y - moments.x * moments.x, 0.0f);
      own[2 * channels] += rolling * (mean - own[2 * channels]);
      own[3 * channels] +=
          rolling * (variance * s.cells / max(s.cells - 1, 1u) - own[3 * channels]);
    }
    inverse = 1.0f / sqrt(variance + epsilon);
    scale = own[channels];
  }
  kept[MEAN * channels + channel] = mean;
  kept[GAIN * channels + channel] = scale * inverse;
  kept[BIAS * channels + channel] = own[0];
  kept[INVERSE * channels + channel] = inverse;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void keep_gradients(
    Sums s, int batch_norm, uint biases, global const float* partials, global float* gradients,
    global float* kept) {
  local float shared[GROUP];
  const float2 totals = total_of(s, partials, shared);
  if (get_local_id(0) > 0) return;
  const uint channel = get_group_id(0), channels = s.channels;
  gradients[biases + channel] += totals.x;
  if (!batch_norm) return;
  const float inverse = kept[INVERSE * channels + channel], product = totals.y * inverse;
  gradients[biases + channels + channel] += product;
  kept[MEAN_GRADIENT * channels + channel] = totals.x / s.cells;
  kept[MEAN_PRODUCT * channels + channel] = product * inverse / s.cells;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void normalize_forward(
    uint items, Activation activation, View sums, View view, global const float* restrict z,
    global const float* restrict kept, global float* restrict out) {
  const uint at = get_global_id(0) * WIDTH, channels = view.channels, channel = at % channels;
  if (get_global_id(0) >= items) return;
  const Lanes x = LOAD(sums, z, at) - KEPT(MEAN, channel);
  STORE(view, out, view.offset + at / channels * view.pitch + channel,
        activate(activation, x * KEPT(GAIN, channel) + KEPT(BIAS, channel)));
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void batch_norm_back(
    uint items, View sums, View view, global const float* restrict z,
    global const float* restrict kept, global float* restrict gradient) {
  const uint at = get_global_id(0) * WIDTH, channels = view.channels, channel = at % channels;
  if (get_global_id(0) >= items) return;
  const Lanes x = LOAD(sums, z, at) - KEPT(MEAN, channel);
  const uint own = view.offset + at / channels * view.pitch + channel;
  STORE(view, gradient, own,
        KEPT(GAIN, channel) * (LOAD(view, gradient, own) - KEPT(MEAN_GRADIENT, channel) -
                               x * KEPT(MEAN_PRODUCT, channel)));
}
