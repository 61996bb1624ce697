// The weighted sum of a cube of ORDER^3 mesh nodes (.w), and its gradient per mesh step (.xyz).
// `plane` and `row` are the mesh's strides. The compiler drops a gradient that is not used.
float4 gather_nodes(global const float* first, uint plane, uint row, float w[3][ORDER],
                    float slopes[3][ORDER]) {
  float4 total = (float4)(0.0f);
  for (int i = 0; i < ORDER; ++i) {
    float3 sheet = (float3)(0.0f);
#pragma unroll
    for (int j = 0; j < ORDER; ++j) {
      global const float* nodes = first + i * plane + j * row;
      float2 line = (float2)(0.0f);
#pragma unroll
      for (int k = 0; k < ORDER; ++k) line = mad((float2)(w[2][k], slopes[2][k]), nodes[k], line);
      sheet = mad((float3)(w[1][j], slopes[1][j], w[1][j]), line.xxy, sheet);
    }
    total = mad((float4)(slopes[0][i], w[0][i], w[0][i], w[0][i]), sheet.xyzx, total);
  }
  return total;
}
