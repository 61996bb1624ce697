// Reads w between the nodes without crossing its jump: a weighted least-squares fit of the nine
// harmonic polynomials of degree 2 or less to the nodes and crossings on one side of the surface.

enum FitTerms { kTerms = 9 };

STRUCT(Fit) {
  float normal[kTerms * kTerms];  // the lower triangle
  float right[kTerms];
  float base;  // taken off each value, which keeps float32 exact enough
};

// `offset` is from the point of the fit, in spacings. The constant term comes last.
FUNCTION void add_to_fit(Fit* fit, float3 offset, float value) {
  const float x = offset.x, y = offset.y, z = offset.z, weight = exp(-2 * squared(offset));
  const float basis[kTerms] = {x, y, z, x * y, y * z, z * x, x * x - y * y, y * y - z * z, 1};
  if (fit->normal[kTerms * kTerms - 1] == 0) fit->base = value;
  UNROLLED
  for (int i = 0; i < kTerms; ++i) {
    fit->right[i] += weight * basis[i] * (value - fit->base);
    UNROLLED
    for (int j = 0; j <= i; ++j) fit->normal[i * kTerms + j] += weight * basis[i] * basis[j];
  }
}

// Eliminates the other terms. A little damping of those decides what the values leave open.
FUNCTION float constant_term(Fit* fit) {
  const float damping = 1e-5F * fit->normal[kTerms * kTerms - 1];
  UNROLLED
  for (int k = 0; k + 1 < kTerms; ++k) {
    const float inverse = 1 / (max(fit->normal[k * kTerms + k], 0.0F) + damping);
    UNROLLED
    for (int i = k + 1; i < kTerms; ++i) {
      const float factor = fit->normal[i * kTerms + k] * inverse;
      fit->right[i] -= factor * fit->right[k];
      UNROLLED
      for (int j = k + 1; j <= i; ++j)
        fit->normal[i * kTerms + j] -= factor * fit->normal[j * kTerms + k];
    }
  }
  return fit->base + fit->right[kTerms - 1] / fit->normal[kTerms * kTerms - 1];
}

STRUCT(Fitted) {
  float value;
  bool found;      // whether any node of that side is near
  float crossing;  // the squared distance to the nearest crossing, in spacings, up to 4
};

FUNCTION Fitted fit_w(const State* state, float3 point, bool solute) {
  const Cubes nodes = state->nodes;
  const float3 place = place_in(nodes, point);
  const int3 cell = cell_of(nodes, point, 0);
  const float eps = solute ? state->eps.solute : state->eps.solvent;
  Fit fit = {{0}, {0}, 0};
  Fitted fitted = {0, false, 4};
  for (int n = 0; n < 64; ++n) {
    const int3 at = cell + ijk(n / 16 - 1, n / 4 % 4 - 1, n % 4 - 1);
    if (min(min(at.x, at.y), at.z) < 0 || at.x >= nodes.nx || at.y >= nodes.ny ||
        at.z >= nodes.nz) {
      continue;
    }
    const uint node = index_in(nodes, at);
    const float3 offset = as_floats(at) - place;
    if ((state->kinds[node] == kSolute) != solute || squared(offset) > 6) continue;
    fitted.found = true;
    // Step 0 is the node itself, and the others are its edges.
    for (int step = 0; step < (is_wall(nodes, at) ? 1 : 7); ++step) {
      float3 where = offset;
      float value = state->w[node];
      if (step > 0) {
        const int axis = (step - 1) / 2;
        const bool forward = step % 2 == 0;
        const uint other = forward ? node + stride_of(nodes, axis) : node - stride_of(nodes, axis);
        if (!is_cut(state->kinds, node, other)) continue;
        const float in_solute = state->cuts[cut_at(state->marks, min(node, other), axis)].solute;
        const float share = solute ? in_solute : 1 - in_solute;
        float inflow = 0;
        edge_of(state, node, axis, forward, &inflow);
        where = offset + unit_along(axis) * (forward ? share : -share);
        value += inflow * share / eps;
        fitted.crossing = min(fitted.crossing, squared(where));
        if (squared(where) > 4) continue;
      }
      add_to_fit(&fit, where, value);
    }
  }
  if (fitted.found) fitted.value = constant_term(&fit);
  return fitted;
}

// For each charge, given with its atom's radius: w there, and its depth under the surface, which
// is exact enough where it is under a spacing. It is -1 in the solvent, and 0 with no node near.
kernel void pb_at_charges(ITEMS, SURFACE, STATE, global const float4* charges,
                          global float* results) {
  TAKE_ITEM;
  TAKE_SURFACE;
  TAKE_STATE;
  const float3 point = part(charges[item]);
  const Fitted fitted = fit_w(&state, point, true);
  float depth = max(charges[item].w, nodes.side * sqrt(max(fitted.crossing - 0.5F, 0.0F)));
  if (charges[item].w < 2 * nodes.side) {
    uint nearest = 0;
    float gap = 0;
    find_nearest(&surface, point, 0, 1, shape.probe + 1e-3F, &nearest, &gap);
    depth = in_solvent(&surface, point, nearest, gap) ? -1 : max(depth, -gap);
  }
  results[2 * (size_t)item] = fitted.value;
  results[2 * (size_t)item + 1] = fitted.found ? depth : min(depth, 0.0F);
}
