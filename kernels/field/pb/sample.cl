// The potential anywhere, and on the walls. Round the fine lattice lie wide ones, whose nodes are
// there all in the solvent. What is interpolated on those is the potential itself if there is salt,
// and w if there is none: whichever is the smoother.

// Targets in rows along z, or scattered `points` if nz is 0.
STRUCT(Rows) {
  float x, y, z, dx, dy, dz;
  int nx, ny, nz;
};

// The cell of a lattice that holds a point, by its first node, and the place within it.
FUNCTION uint corner_of(Cubes nodes, float3 point, float3* within) {
  const float3 place = place_in(nodes, point);
  const int3 at = ijk(floor_within(place.x, nodes.nx - 1), floor_within(place.y, nodes.ny - 1),
                      floor_within(place.z, nodes.nz - 1));
  *within = place - as_floats(at);
  return index_in(nodes, at);
}

FUNCTION float between(float a, float b, float share) {
  return a + (b - a) * share;
}

FUNCTION float trilinear(Cubes nodes, global const float* values, uint corner, float3 within) {
  global const float* near = values + corner;
  global const float* far = near + stride_of(nodes, 0);
  const int up = nodes.nz;
  return between(
      between(between(near[0], near[1], within.z), between(near[up], near[up + 1], within.z),
              within.y),
      between(between(far[0], far[1], within.z), between(far[up], far[up + 1], within.z), within.y),
      within.x);
}

FUNCTION float interpolated(Cubes nodes, global const float* values, float3 point) {
  float3 within = xyz(0, 0, 0);
  const uint corner = corner_of(nodes, point, &within);
  return trilinear(nodes, values, corner, within);
}

// w += factor V, which turns a wide lattice's w into the potential.
kernel void pb_add_vacuum(ITEMS, global const float* vacuum, float factor, global float* w) {
  TAKE_ITEM;
  w[item] += factor * vacuum[item];
}

// Starts the last lattice. Each node of its walls has the potential outside a sphere that keeps the
// ions out, and that reaches as far towards it as the molecule in the box `centre` +- `sides`.
// Unless `highest` is 0, the sphere's own potential levels off at that.
kernel void pb_start_outermost(NODES, Cubes nodes, global const float* vacuum, float solvent,
                               float kappa, float ion_radius, float highest, float4 centre,
                               float4 sides, global float* w) {
  TAKE_NODE(size_of(nodes));
  const uint node = index_in(nodes, at);
  float value = 0;
  if (kappa > 0 && is_wall(nodes, at)) {
    const float3 off = node_at(nodes, at) - part(centre);
    const float apart = sqrt(squared(off)), bare = vacuum[node] / solvent;
    const float ellipsoid =
        sqrt(squared(xyz(off.x * sides.x, off.y * sides.y, off.z * sides.z))) / apart;
    const float radius =
        ion_radius + min(ellipsoid, apart - sqrt(squared(outside_box(off, part(sides)))));
    const float unscreened = bare / (1 + kappa * radius);
    const float excess = highest > 0 ? unscreened * apart / (radius * highest) : 0;
    value = unscreened * rsqrt(1 + excess * excess) * exp(kappa * (radius - apart)) - bare;
  }
  w[node] = value;
}

// Takes w from another lattice, by interpolating w + held V: on the walls, or else at the nodes
// that lie within it and outside `hole`. If it `starts`, the other nodes get 0.
kernel void pb_take(NODES, Cubes nodes, global const float* vacuum, Cubes other,
                    global const float* other_w, global const float* other_vacuum, float held,
                    int on_walls, Cubes hole, int starts, global float* w) {
  TAKE_NODE(size_of(nodes));
  const uint node = index_in(nodes, at);
  const float3 point = node_at(nodes, at);
  if (on_walls != 0 ? is_wall(nodes, at) : is_within(other, point) && !is_within(hole, point)) {
    w[node] = interpolated(other, other_w, point);
    if (held != 0) w[node] += held * (interpolated(other, other_vacuum, point) - vacuum[node]);
  } else if (starts != 0) {
    w[node] = 0;
  }
}

// The potential at a point of the fine lattice's box, where the vacuum potential is `vacuum`.
FUNCTION float potential_at(const Surface* surface, const State* state, float3 point,
                            float vacuum) {
  const Cubes nodes = state->nodes;
  float3 within = xyz(0, 0, 0);
  const uint corner = corner_of(nodes, point, &within);
  const int3 nearest =
      ijk(within.x > 0.5F ? 1 : 0, within.y > 0.5F ? 1 : 0, within.z > 0.5F ? 1 : 0);
  const uint node = corner + index_in(nodes, nearest);
  bool solute = state->kinds[node] == kSolute;
  float w = state->w[node];
  if (squared(within - as_floats(nearest)) > 1e-6F) {
    bool mixed = false;
    for (int n = 0; n < 8; ++n) {
      mixed = mixed ||
              is_cut(state->kinds, node, corner + index_in(nodes, ijk(n / 4, n / 2 % 2, n % 2)));
    }
    w = trilinear(nodes, state->w, corner, within);
    if (mixed) {
      solute = !point_in_solvent(surface, point);
      w = fit_w(state, point, solute).value;
    }
  }
  return w + vacuum / (solute ? state->eps.solute : state->eps.solvent);
}

FUNCTION float3 target_at(Rows rows, global const float4* points, uint item) {
  if (rows.nz == 0) return part(points[item]);
  const float3 at = as_floats(unflatten(item, ijk(rows.nx, rows.ny, rows.nz)));
  return xyz(rows.x + at.x * rows.dx, rows.y + at.y * rows.dy, rows.z + at.z * rows.dz);
}

// The potential, times `scale`, at the targets within the fine lattice, from V there.
kernel void pb_sample(ITEMS, SURFACE, STATE, Rows rows, global const float4* points,
                      global const float* vacuum, float scale, global float* values) {
  TAKE_ITEM;
  TAKE_SURFACE;
  TAKE_STATE;
  const float3 point = target_at(rows, points, item);
  if (is_within(nodes, point))
    values[item] = scale * potential_at(&surface, &state, point, vacuum[item]);
}

// The same outside the lattice `inner`, from a wide one whose values lack `missing` times V. It
// gives 0 beyond that one, unless it `follows` the launch for a wider.
kernel void pb_sample_wide(ITEMS, Cubes wide, Cubes inner, int follows, global const float* smooth,
                           float missing, Rows rows, global const float4* points,
                           global const float* vacuum, float scale, global float* values) {
  TAKE_ITEM;
  const float3 point = target_at(rows, points, item);
  if (is_within(inner, point)) return;
  if (is_within(wide, point)) {
    values[item] = scale * (interpolated(wide, smooth, point) + missing * vacuum[item]);
  } else if (follows == 0) {
    values[item] = 0;
  }
}
