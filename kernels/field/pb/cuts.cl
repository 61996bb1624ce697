// The lattice's edges that the surface cuts. They are listed by bricks of nodes, so that cuts that
// are near in the list are near in space. A node with a cut on one of its three forward edges has
// a mark: four times its first cut's index, plus 1 if x is cut and 2 if y is.

enum CutBrick { kCutBrick = 4 };

FUNCTION bool is_cut(global const uchar* kinds, uint node, uint other) {
  return (kinds[node] == kSolute) != (kinds[other] == kSolute);
}

// The index of the cut on a node's forward edge.
FUNCTION uint cut_at(global const uint* marks, uint node, int axis) {
  const uint mark = marks[node];
  return (mark >> 2) + (axis > 0 ? mark & 1 : 0) + (axis > 1 ? mark >> 1 & 1 : 0);
}

// Counts each brick's cuts into `starts`; or, once that is summed, lists them.
kernel void pb_list_cuts(NODES, Cubes nodes, global const uchar* kinds, int lists,
                         global uint* starts, global uint* marks, global Cut* cuts) {
  const int3 bricks = bricks_of(nodes, kCutBrick);
  TAKE_NODE(bricks);
  const uint brick = ((uint)at.x * bricks.y + at.y) * bricks.z + at.z;
  uint next = lists != 0 ? starts[brick] : 0;
  if (lists != 0 && next == starts[brick + 1]) return;
  for (int i = at.x * kCutBrick; i < min((at.x + 1) * kCutBrick, nodes.nx - 1); ++i) {
    for (int j = at.y * kCutBrick; j < min((at.y + 1) * kCutBrick, nodes.ny - 1); ++j) {
      for (int k = at.z * kCutBrick; k < min((at.z + 1) * kCutBrick, nodes.nz - 1); ++k) {
        const uint node = index_in(nodes, ijk(i, j, k));
        const uint x = is_cut(kinds, node, node + stride_of(nodes, 0)) ? 1 : 0;
        const uint y = is_cut(kinds, node, node + stride_of(nodes, 1)) ? 1 : 0;
        const uint z = is_cut(kinds, node, node + 1) ? 1 : 0;
        if (lists != 0 && x + y + z > 0) {
          marks[node] = next << 2 | y << 1 | x;
          for (uint n = 0; n < x + y + z; ++n) {
            cuts[next + n].node = node;
            cuts[next + n].axis = n < x ? 0 : n < x + y ? 1 : 2;
          }
        }
        next += x + y + z;
      }
    }
  }
  if (lists == 0) starts[brick] = next;
}

// Finds each cut's crossing, and writes it as a target of the Coulomb sum.
kernel void pb_crossings(ITEMS, SURFACE, Cubes nodes, global const uchar* kinds, global Cut* cuts,
                         Particle origin, global Particle* targets) {
  TAKE_ITEM;
  TAKE_SURFACE;
  const uint node = cuts[item].node;
  const bool inwards = kinds[node] != kSolute;
  const float3 axis = unit_along(cuts[item].axis), way = axis * (inwards ? 1.0F : -1.0F);
  const float3 from =
      node_at(nodes, unflatten(node, size_of(nodes))) + axis * (inwards ? 0 : nodes.side);
  const float distance = distance_to_surface(&surface, from, way, nodes.side);
  cuts[item].solute = 1 - distance / nodes.side;
  const float3 crossing = (from + way * distance) * 0x1p38F;
  Particle target = origin;
  target.position[0] += (long)crossing.x;
  target.position[1] += (long)crossing.y;
  target.position[2] += (long)crossing.z;
  targets[item] = target;
}
