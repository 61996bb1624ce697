// The other files of this folder, but for multigrid.cl, are compiled as OpenCL C and as C++. This
// is what they need in OpenCL C; src/field/pb/dialect.hpp is its twin.

// A kernel's first parameter is ITEMS, and its first statement TAKE_ITEM, which defines `item`.
#define ITEMS uint items
#define TAKE_ITEM                     \
  const uint item = get_global_id(0); \
  if (item >= items) return

// A kernel over a lattice begins with NODES and TAKE_NODE(size), which defines the indices `at`.
#define NODES uint items
#define TAKE_NODE(size) \
  TAKE_ITEM;            \
  const int3 at = unflatten(item, size)

#define FUNCTION
#define STRUCT(name)        \
  typedef struct name name; \
  struct name
#define IN_LANES
#define UNROLLED _Pragma("unroll")

// The side of the cube of nodes for which one item finds the nearest atoms.
#define LANE_BRICK 1

// As in src/field/fixed_point.hpp.
STRUCT(Particle) {
  long position[3];
  float charge, padding;
};

float3 xyz(float x, float y, float z) {
  return (float3)(x, y, z);
}

int3 ijk(int i, int j, int k) {
  return (int3)(i, j, k);
}

float4 xyzw(float3 a, float w) {
  return (float4)(a, w);
}
