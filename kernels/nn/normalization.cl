// Biases, batch norm, activations and residuals in training, forward and back (Normalization in
// src/nn/convolution/convolution_ops.hpp). Needs reduce.cl and tensor.cl. The sums z are dense.
// Build options: BATCH_NORM; FIRST, the family of the activation.
//
// A reduction over the batch has two stages, with no atomics. In the first, a work-group takes
// `lanes` runs of channels and a part of the cells, and stores two sums as [part][2][channel]. In
// the second, a work-group finishes one channel. With a few operations a value, memory is the
// bound, so the first stage runs from the last cell down: the cache holds what was written last,
// and then what the pass after it reads first.

// The rows of `kept`, saved for the backward pass. out = activation((z - mean) * gain + bias).
enum { MEAN, GAIN, BIAS, INVERSE, MEAN_GRADIENT, MEAN_PRODUCT };
#define KEPT(row) LANES(kept + (row)*l.sums.channels + channel)

typedef struct {
  View sums, out, residual, gradient;  // one without channels is none
  int residual_step[3];
  Activation activation, last;
  uint cells, lanes, parts, biases;
  int is_shifted;  // the parts are of the kernels here, not of batch_sums.cl
} Layer;

#define AT(view) ((view).offset + cell * (view).pitch + channel)

uint channel_of_item(Layer l) {
  return (get_group_id(0) / l.parts * l.lanes + get_local_id(0) % l.lanes) * WIDTH;
}

// A work-item's cells, AT_ONCE at a time so that their loads overlap. Past the end, CELL is 0.
#if defined(NVIDIA) && WIDTH == 8
#define AT_ONCE 4
#else
#define AT_ONCE 2  // Intel's GPUs have no registers for more
#endif
#define ROUND (l.parts * (GROUP / l.lanes))
#define FOR_MY_ROUNDS(done)                                                                   \
  for (uint done = get_group_id(0) % l.parts * (GROUP / l.lanes) + get_local_id(0) / l.lanes; \
       done < l.cells && channel_of_item(l) < l.sums.channels; done += AT_ONCE * ROUND)
#define CELL(i, done) (l.cells - 1 - min(done + i * ROUND, l.cells - 1))

void store_part(Layer l, uint channel, Lanes first, Lanes second, local Lanes* shared,
                global float* partials) {
  const uint item = get_local_id(0), part = get_group_id(0) % l.parts;
  shared[item] = first;
  shared[GROUP + item] = second;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item >= l.lanes || channel >= l.sums.channels) return;
  for (uint other = item + l.lanes; other < GROUP; other += l.lanes) {
    first += shared[other];
    second += shared[GROUP + other];
  }
  LANES(partials + 2 * part * l.sums.channels + channel) = first;
  LANES(partials + (2 * part + 1) * l.sums.channels + channel) = second;
}

// Sums z and z², shifted by the batch's first value so that a large mean does not cancel the
// variance.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void sum_moments(
    Layer l, global const float* restrict z, global float* restrict partials) {
  local Lanes shared[2 * GROUP];
  const uint channel = channel_of_item(l);
  const Lanes origin = LOAD(l.sums, z, channel < l.sums.channels ? channel : 0);
  Lanes first = (Lanes)(0.0f), second = (Lanes)(0.0f);
  FOR_MY_ROUNDS(done) {
#pragma unroll
    for (uint i = 0; i < AT_ONCE; ++i) {
      const uint cell = CELL(i, done);
      const Lanes x = LOAD(l.sums, z, AT(l.sums)) - origin;
      first += x;
      second += x * x;
    }
  }
  store_part(l, channel, first, second, shared, partials);
}

// With a residual, first takes the gradient back through the last activation, in place. Then sums g
// and g (z - mean), where g is the gradient before the activation. Without batch norm, g replaces
// z.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void sum_gradients(
    Layer l, global float* z, global const float* restrict kept, global const float* out,
    global float* gradient, global float* restrict partials) {
  local Lanes shared[2 * GROUP];
  const uint channel = min(channel_of_item(l), l.sums.channels - WIDTH);
  const bool masks = l.residual.channels > 0 && l.last.a != 1.0f;
  const Lanes mean = KEPT(MEAN), gain = KEPT(GAIN), bias = KEPT(BIAS);
  Lanes first = (Lanes)(0.0f), second = (Lanes)(0.0f);
  FOR_MY_ROUNDS(done) {
    Lanes x[AT_ONCE], g[AT_ONCE], result[AT_ONCE];
#pragma unroll
    for (uint i = 0; i < AT_ONCE; ++i) {
      const uint cell = CELL(i, done);
      const bool exists = done + i * ROUND < l.cells;
      x[i] = LOAD_IF(exists, l.sums, z, AT(l.sums));
      g[i] = LOAD_IF(exists, l.gradient, gradient, AT(l.gradient));
      result[i] = LOAD_IF(exists && masks, l.out, out, AT(l.out));
    }
#pragma unroll
    for (uint i = 0; i < AT_ONCE; ++i) {
      const uint cell = CELL(i, done);
      if (done + i * ROUND >= l.cells) break;
      if (masks)
        STORE(l.gradient, gradient, AT(l.gradient), g[i] *= rectifier_slope(l.last, result[i]));
      const Lanes before = g[i] * slope(FIRST, l.activation, (x[i] - mean) * gain + bias);
      if (!BATCH_NORM) STORE(l.sums, z, AT(l.sums), before);
      first += before;
      second += before * (x[i] - mean);
    }
  }
  store_part(l, channel_of_item(l), first, second, shared, partials);
}

float2 total_of(Layer l, global const float* partials, local float* shared) {
  float2 sum = (float2)(0.0f);
  partials += get_group_id(0);
#pragma unroll 8
  for (uint part = get_local_id(0); part < l.parts; part += GROUP)
    sum +=
        (float2)(partials[2 * part * l.sums.channels], partials[(2 * part + 1) * l.sums.channels]);
  sum.x = reduce(sum.x, false, 1, shared);
  sum.y = reduce(sum.y, false, 1, shared);
  return sum;
}

// Without parts, a batch norm uses its rolling mean and variance.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void keep_moments(
    Layer l, global const float* partials, float epsilon, float rolling, global const float* z,
    global float* values, global float* kept) {
  local float shared[GROUP];
  const float2 moments = total_of(l, partials, shared) / l.cells;
  if (get_local_id(0) > 0) return;
  const uint channel = get_group_id(0), channels = l.sums.channels;
  global float* own = values + l.biases + channel;
  float mean = 0.0f, inverse = 1.0f, scale = 1.0f;
  if (BATCH_NORM) {
    float variance = own[3 * channels];
    mean = own[2 * channels];
    if (l.parts > 0) {
      mean = (l.is_shifted ? load1(STORAGE_OF(l.sums), z, channel, true) : 0.0f) + moments.x;
      variance = fmax(moments.y - moments.x * moments.x, 0.0f);
      own[2 * channels] += rolling * (mean - own[2 * channels]);
      own[3 * channels] +=
          rolling * (variance * l.cells / max(l.cells - 1, 1u) - own[3 * channels]);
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
    Layer l, global const float* partials, global float* gradients, global float* kept) {
  local float shared[GROUP];
  const float2 totals = total_of(l, partials, shared);
  if (get_local_id(0) > 0) return;
  const uint channel = get_group_id(0), channels = l.sums.channels;
  gradients[l.biases + channel] += totals.x;
  if (!BATCH_NORM) return;
  const float unshifted = l.is_shifted ? 0.0f : kept[MEAN * channels + channel] * totals.x;
  const float inverse = kept[INVERSE * channels + channel],
              product = (totals.y - unshifted) * inverse;
  gradients[l.biases + channels + channel] += product;
  kept[MEAN_GRADIENT * channels + channel] = totals.x / l.cells;
  kept[MEAN_PRODUCT * channels + channel] = product * inverse / l.cells;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void normalize_forward(
    Layer l, Divisor runs, global const float* restrict z, global const float* restrict kept,
    global const float* residual, global float* out) {
  const uint cell = quotient(get_global_id(0), runs),
             channel = (get_global_id(0) - cell * runs.value) * WIDTH;
  if (cell >= l.cells) return;
  const Lanes x = LOAD(l.sums, z, AT(l.sums));
  Lanes added = (Lanes)(0.0f);
  if (channel < l.residual.channels) {
    uint index = AT(l.residual);
    if (cells_of(l.residual) != cells_of(l.out)) {
      const int3 at = unflatten(cell % cells_of(l.out), TRIPLE(l.out.size));
      index = element(l.residual, cell / cells_of(l.out), at * TRIPLE(l.residual_step)) + channel;
    }
    added = LOAD(l.residual, residual, index);
  }
  const Lanes y = activate(FIRST, l.activation, (x - KEPT(MEAN)) * KEPT(GAIN) + KEPT(BIAS));
  STORE(l.out, out, AT(l.out), l.residual.channels > 0 ? rectified(l.last, y + added) : y);
}

// The gradient of z replaces z.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void batch_norm_back(
    Layer l, Divisor runs, global float* restrict z, global const float* restrict kept,
    global const float* restrict gradient) {
  const uint cell = quotient(get_global_id(0), runs),
             channel = (get_global_id(0) - cell * runs.value) * WIDTH;
  if (cell >= l.cells) return;
  const Lanes x = LOAD(l.sums, z, AT(l.sums)) - KEPT(MEAN), gain = KEPT(GAIN);
  const Lanes before = LOAD(l.gradient, gradient, AT(l.gradient)) *
                       slope(FIRST, l.activation, x * gain + KEPT(BIAS));
  STORE(l.sums, z, AT(l.sums), gain * (before - KEPT(MEAN_GRADIENT) - x * KEPT(MEAN_PRODUCT)));
}
