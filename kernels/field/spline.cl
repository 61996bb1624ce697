// B-spline weights by the Cox-de Boor recurrence, as spline_weights in potential_ops.hpp.
// Build option: ORDER.

// Fills the weights of the ORDER nodes that touch a position `offset` past the mesh's first node,
// and their slopes per mesh step. Returns the first of the nodes.
int spline_weights(ulong offset, ulong step, float* w, float* slopes) {
  const ulong node = offset / step;
  const float t = (float)(offset - node * step) / (float)step;
  w[0] = 1.0f;
#pragma unroll
  for (int n = 1; n < ORDER; ++n) {
    if (n == ORDER - 1) {
#pragma unroll
      for (int k = 0; k < ORDER; ++k)
        slopes[k] = (k > 0 ? w[max(k - 1, 0)] : 0.0f) - (k < n ? w[k] : 0.0f);
    }
    const float scale = 1.0f / n;
    w[n] = scale * t * w[n - 1];
#pragma unroll
    for (int k = n - 1; k > 0; --k)
      w[k] = scale * ((t + (n - k)) * w[k - 1] + ((k + 1) - t) * w[k]);
    w[0] *= scale * (1.0f - t);
  }
  // Rounding leaves the sum a few ulps off, which would give neutral molecules a charge.
  float tails = 0.0f;
#pragma unroll
  for (int k = 0; k < ORDER / 2 - 1; ++k) tails += w[k] + w[ORDER - 1 - k];
  w[ORDER / 2] = ((0.5f - w[ORDER / 2 - 1]) - tails) + 0.5f;
  return (int)node - ORDER / 2 + 1;
}
