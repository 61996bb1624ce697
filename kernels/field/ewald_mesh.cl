// The mesh of particle-mesh Ewald (EwaldMesh in src/field/periodic/ewald_ops.hpp), and its window.
// A site is a uint4: three fractions in units of 2^-32, and the bits of its charge.
// Needs gather_nodes.cl. Build option: ORDER, the window's width.

#define WINDOW_DEGREE 9
#define WINDOW_STRIDE 8

typedef struct {
  uint steps[3];
  uint row, plane;
} Mesh;

// Returns the offset of a site's first node. `x` gets its place within that step, from -1 to 1.
uint locate(Mesh mesh, uint3 at, float3* x) {
  const uint3 steps = (uint3)(mesh.steps[0], mesh.steps[1], mesh.steps[2]);
  const uint3 node = mul_hi(at, steps);
  *x = convert_float3(as_int3(at * steps ^ 0x80000000u)) * 0x1p-31f;
  return node.x * mesh.plane + node.y * mesh.row + node.z;
}

// A node's weight (.x) and its derivative by `x` (.y).
float2 window_at(global const float* window, int node, float x) {
  float2 sum = (float2)(0.0f);
#pragma unroll
  for (int k = WINDOW_DEGREE; k >= 0; --k)
    sum = mad(sum, x, (float2)(window[k * WINDOW_STRIDE + node], sum.x));
  return sum;
}

// The potential (.w) and its derivative by each fraction (.xyz).
float4 mesh_at(Mesh mesh, global const float* window, global const float* values, uint3 at) {
  float3 x;
  const uint first = locate(mesh, at, &x);
  float w[3][ORDER], slopes[3][ORDER];
#pragma unroll
  for (int a = 0; a < 3; ++a) {
#pragma unroll
    for (int node = 0; node < ORDER; ++node) {
      const float2 both = window_at(window, node, a == 0 ? x.x : a == 1 ? x.y : x.z);
      w[a][node] = both.x;
      slopes[a][node] = both.y;
    }
  }
  const float3 per_fraction = 2.0f * (float3)(mesh.steps[0], mesh.steps[1], mesh.steps[2]);
  return gather_nodes(values + first, mesh.plane, mesh.row, w, slopes) *
         (float4)(per_fraction, 1.0f);
}
