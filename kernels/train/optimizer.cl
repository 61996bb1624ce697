// Operators on flat arrays of parameters (src/train/optimizer_ops.hpp). Needs reduce.cl.
// `sum_of_squares` is a grid-stride loop with one partial sum per work-group, which the host adds.

// The others take EACH values a work-item, a work-group apart.
#define FOR_MY_VALUES(i, count)                                                            \
  _Pragma("unroll") for (uint n = 0, i = get_group_id(0) * GROUP * EACH + get_local_id(0); \
                         n < EACH; ++n, i += GROUP) if (i < (count))

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void clear(uint count,
                                                                     global float* values) {
  FOR_MY_VALUES(i, count) values[i] = 0.0f;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void scale(uint count, float factor,
                                                                     global float* values) {
  FOR_MY_VALUES(i, count) values[i] *= factor;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void sum_of_squares(
    uint count, global const float* restrict values, global float* restrict sums) {
  local float shared[GROUP];
  float sum = 0.0f;
#pragma unroll 8
  for (uint i = get_global_id(0); i < count; i += get_global_size(0)) sum += values[i] * values[i];
  sum = reduce(sum, false, 1, shared);
  if (get_local_id(0) == 0) sums[get_group_id(0)] = sum;
}

typedef struct {
  int adam;
  float rate, gradient_scale, decay, momentum, second_momentum, second_scale, epsilon, keep;
} Update;

void update_one(uint i, Update u, global float* values, global const float* gradients,
                global float* firsts, global float* seconds) {
  const float g = u.gradient_scale * gradients[i] + u.decay * values[i];
  if (!u.adam) {
    firsts[i] = u.momentum * firsts[i] + g;
    values[i] -= u.rate * firsts[i];
    return;
  }
  firsts[i] = u.momentum * firsts[i] + (1.0f - u.momentum) * g;
  seconds[i] = u.second_momentum * seconds[i] + (1.0f - u.second_momentum) * g * g;
  values[i] =
      u.keep * values[i] - u.rate * firsts[i] / (sqrt(seconds[i] * u.second_scale) + u.epsilon);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void update(
    uint count, uint first, Update u, global float* restrict values,
    global const float* restrict gradients, global float* restrict firsts,
    global float* restrict seconds) {
  FOR_MY_VALUES(i, count) update_one(first + i, u, values, gradients, firsts, seconds);
}
