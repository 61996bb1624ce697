// The potential anywhere, and on the walls. Round the fine lattice lies a wide one, whose nodes are
// there all in the solvent. What is interpolated on it is the potential itself if there is salt,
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

// w += factor V, which turns the wide lattice's w into the potential.
kernel void pb_add_vacuum(ITEMS, global const float* vacuum, float factor, global float* w) {
  TAKE_ITEM;
  w[item] += factor * vacuum[item];
}

// Starts the wide lattice. Its walls have V / eps screened over their distance from the ellipsoid
// in the box `centre` +- `sides`, and by `factor` besides.
kernel void pb_start_wide(NODES, Cubes nodes, global const float* vacuum, float solvent,
                          float kappa, float factor, float4 centre, float4 sides, global float* w) {
  TAKE_NODE(size_of(nodes));
  const uint node = index_in(nodes, at);
  float value = 0;
  if (kappa > 0 && is_wall(nodes, at)) {
    const float3 off = node_at(nodes, at) - part(centre);
    const float3 scaled = xyz(off.x / sides.x, off.y / sides.y, off.z / sides.z);
    const float3 slope = xyz(scaled.x / sides.x, scaled.y / sides.y, scaled.z / sides.z);
    const float size = sqrt(squared(scaled)), gap = (size - 1) * size * rsqrt(squared(slope));
    value = vacuum[node] / solvent * (factor * exp(-kappa * gap) - 1);
  }
  w[node] = value;
}

// Starts the fine lattice, with walls from the wide one. `held` is the multiple of V in that.
kernel void pb_start_fine(NODES, Cubes nodes, global const float* vacuum, Cubes wide,
                          global const float* smooth, float held, global float* w) {
  TAKE_NODE(size_of(nodes));
  const uint node = index_in(nodes, at);
  float value = 0;
  if (is_wall(nodes, at)) {
    value = interpolated(wide, smooth, node_at(nodes, at));
    if (held != 0) value -= held * vacuum[node];
  }
  w[node] = value;
}

FUNCTION bool is_within(Cubes nodes, float3 point) {
  const float3 place = place_in(nodes, point);
  return min(min(place.x, place.y), place.z) > -1e-3F && place.x < (float)nodes.nx - 0.999F &&
         place.y < (float)nodes.ny - 0.999F && place.z < (float)nodes.nz - 0.999F;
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

// The potential at each target, times `scale`, from V there. It means nothing beyond the wide
// lattice.
kernel void pb_sample(ITEMS, SURFACE, STATE, Cubes wide, global const float* smooth, float held,
                      Rows rows, global const float4* points, global const float* vacuum,
                      float scale, global float* values) {
  TAKE_ITEM;
  TAKE_SURFACE;
  TAKE_STATE;
  float3 point = xyz(0, 0, 0);
  if (rows.nz == 0) {
    point = part(points[item]);
  } else {
    const float3 at = as_floats(unflatten(item, ijk(rows.nx, rows.ny, rows.nz)));
    point = xyz(rows.x + at.x * rows.dx, rows.y + at.y * rows.dy, rows.z + at.z * rows.dz);
  }
  float value = held == 0 ? vacuum[item] / eps.solvent : 0;
  if (is_within(nodes, point)) {
    value = potential_at(&surface, &state, point, vacuum[item]);
  } else if (is_within(wide, point)) {
    value += interpolated(wide, smooth, point);
  }
  values[item] = scale * value;
}
