// Butterfly all-reduce over a work-group of GROUP (a power of two) work-items, through GROUP floats
// of local memory. The order is fixed, so sums are bitwise reproducible.

// The sum, or the largest, of `value` over the work-items whose local ids agree modulo `lanes`.
float reduce(float value, bool largest, uint lanes, local float* shared) {
  const uint item = get_local_id(0);
  for (uint apart = GROUP / 2; apart >= lanes; apart /= 2) {
    shared[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    const float other = shared[item ^ apart];
    value = largest ? fmax(value, other) : value + other;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return value;
}
