// What the host and the kernels share. Lengths are in Å from the solver's own origin, a node near
// the middle of the molecule, which keeps float32 exact enough.

// A cubic lattice, z fastest. Cells are one too, with their lower corners as its nodes.
STRUCT(Cubes) {
  float x, y, z, side;
  int nx, ny, nz;
};

// A piece of the circle along which a probe's centre touches two atoms: a quarter turn at most.
STRUCT(Arc) {
  float4 ball;     // that holds the arc: its centre and radius
  float4 circle;   // its centre and radius
  float4 middle;   // the unit vector from there to the arc's middle, and the half angle's cosine
  float4 tangent;  // at the middle, and the half angle's sine
};

STRUCT(SurfaceShape) {
  Cubes sphere_cells, arc_cells;
  float probe, largest_radius;
};

// An edge of the lattice that the surface crosses.
STRUCT(Cut) {
  uint node;  // its lower end
  int axis;
  float solute;  // the share of the edge that lies in the solute
};

// A level of the multigrid hierarchy: nx, ny and nz unknowns, and one layer of walls round them.
// Red nodes, whose indices have an even sum, are stored from `first`, and black ones `black` later.
STRUCT(Level) {
  int nx, ny, nz;
  uint pitch, first, black;
};

STRUCT(Dielectric) {
  float solute, solvent;
};

// A node's kind is kSolute, or the share of its cell that ions can enter, in units of kOpen.
enum NodeKind { kOpen = 254, kSolute = 255 };

FUNCTION float3 part(float4 a) {
  return xyz(a.x, a.y, a.z);
}

FUNCTION float squared(float3 a) {
  return dot(a, a);
}

// How far a point lies outside the box from -sides to sides, along each axis.
FUNCTION float3 outside_box(float3 point, float3 sides) {
  return xyz(max(fabs(point.x) - sides.x, 0.0F), max(fabs(point.y) - sides.y, 0.0F),
             max(fabs(point.z) - sides.z, 0.0F));
}

FUNCTION int3 size_of(Cubes cubes) {
  return ijk(cubes.nx, cubes.ny, cubes.nz);
}

FUNCTION int3 bricks_of(Cubes nodes, int side) {
  return ijk((nodes.nx + side - 1) / side, (nodes.ny + side - 1) / side,
             (nodes.nz + side - 1) / side);
}

FUNCTION uint index_in(Cubes cubes, int3 at) {
  return ((uint)at.x * cubes.ny + at.y) * cubes.nz + at.z;
}

FUNCTION uint stride_of(Cubes cubes, int axis) {
  return axis == 0 ? cubes.ny * cubes.nz : axis == 1 ? cubes.nz : 1;
}

FUNCTION float3 unit_along(int axis) {
  return xyz(axis == 0 ? 1.0F : 0.0F, axis == 1 ? 1.0F : 0.0F, axis == 2 ? 1.0F : 0.0F);
}

FUNCTION float3 as_floats(int3 at) {
  return xyz((float)at.x, (float)at.y, (float)at.z);
}

FUNCTION float3 node_at(Cubes cubes, int3 at) {
  return xyz(cubes.x, cubes.y, cubes.z) + as_floats(at) * cubes.side;
}

// A point in units of the side, from the first node.
FUNCTION float3 place_in(Cubes cubes, float3 point) {
  return (point - xyz(cubes.x, cubes.y, cubes.z)) * (1 / cubes.side);
}

FUNCTION int floor_within(float place, int count) {
  return (int)clamp(place, 0.0F, (float)(count - 1));
}

// The cell nearest to a point that is first moved by `shift` along each axis.
FUNCTION int3 cell_of(Cubes cells, float3 point, float shift) {
  const float3 place = place_in(cells, point + xyz(shift, shift, shift));
  return ijk(floor_within(place.x, cells.nx), floor_within(place.y, cells.ny),
             floor_within(place.z, cells.nz));
}

FUNCTION bool is_within(Cubes nodes, float3 point) {
  const float3 place = place_in(nodes, point);
  return min(min(place.x, place.y), place.z) > -1e-3F && place.x < (float)nodes.nx - 0.999F &&
         place.y < (float)nodes.ny - 0.999F && place.z < (float)nodes.nz - 0.999F;
}

FUNCTION bool is_wall(Cubes nodes, int3 at) {
  return at.x == 0 || at.y == 0 || at.z == 0 || at.x == nodes.nx - 1 || at.y == nodes.ny - 1 ||
         at.z == nodes.nz - 1;
}

// Where a level keeps the node (i, j, k). Walls have the indices -1 and n.
FUNCTION uint slot_of(Level level, int i, int j, int k) {
  return level.first + ((i + j + k) & 1) * level.black +
         ((i + 1) * (level.ny + 2) + j + 1) * level.pitch + ((k + 2) >> 1);
}
