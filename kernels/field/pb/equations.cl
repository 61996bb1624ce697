// The finite-volume equations for w, the potential less V / eps, where V is the vacuum potential.
// At each node, sum g (w - w') + m f(w + V / eps) = s, over its six edges.

// A lattice's state. Arrays over nodes are in their natural order, walls included.
STRUCT(State) {
  Cubes nodes;
  Dielectric eps;
  global const uchar* kinds;
  global const uint* marks;
  global const Cut* cuts;
  global const float* cut_vacuum;  // V at the crossings
  global const float* w;
};

#define STATE                                                                       \
  Cubes nodes, Dielectric eps, global const uchar *kinds, global const uint *marks, \
      global const Cut *cuts, global const float *cut_vacuum, global const float *w
#define TAKE_STATE const State state = {nodes, eps, kinds, marks, cuts, cut_vacuum, w}

// The salt: `ions` has each species' charge z and its weight c / sum(c z²), in turn. With no
// species the equation is linear.
STRUCT(Salt) {
  float mass;  // m of a node that is open to ions, over kOpen
  int species;
};

FUNCTION float series_conductance(Dielectric eps, float solute) {
  return 1 / (solute / eps.solute + (1 - solute) / eps.solvent);
}

// By how much w rises outwards across a cut.
FUNCTION float jump_at(const State* state, uint cut) {
  return state->cut_vacuum[cut] * (1 / state->eps.solute - 1 / state->eps.solvent);
}

// The conductance of one of a node's edges. Adds the flux that comes in through it to `inflow`.
FUNCTION float edge_of(const State* state, uint node, int axis, bool forward, float* inflow) {
  const uint stride = stride_of(state->nodes, axis),
             other = forward ? node + stride : node - stride;
  const bool solute = state->kinds[node] == kSolute;
  float conductance = solute ? state->eps.solute : state->eps.solvent;
  float rise = state->w[other] - state->w[node];
  if (is_cut(state->kinds, node, other)) {
    const uint cut = cut_at(state->marks, min(node, other), axis);
    conductance = series_conductance(state->eps, state->cuts[cut].solute);
    rise += solute ? -jump_at(state, cut) : jump_at(state, cut);
  }
  *inflow += conductance * rise;
  return conductance;
}

// f, which is sinh for a 1:1 salt; its slope; and its integral from 0. Exponents stop short of
// overflow, which no solution comes near.
FUNCTION float3 salt_response(Salt salt, global const float* ions, float phi) {
  if (salt.species == 0) return xyz(phi, 1, phi * phi / 2);
  float3 sum = xyz(0, 0, 0);
  for (int n = 0; n < 2 * salt.species; n += 2) {
    const float charge = ions[n], power = min(-charge * phi, 50.0F), excess = expm1(power);
    sum = sum + xyz(-charge * excess, charge * charge * (excess + 1), excess - power) * ions[n + 1];
  }
  return sum;
}

// Fills the finest level with the equations for a correction to w: Newton's, if they are not
// linear. Each node's `defect` is taken off. If it `matches`, that is first set so that w as it
// stands solves the equations within `core`.
kernel void pb_assemble(NODES, STATE, Salt salt, global const float* ions,
                        global const float* vacuum, int has_defect, int matches, Cubes core,
                        global float* defect, Level level, global float* gx, global float* gy,
                        global float* gz, global float* mass, global float* r, global float* z,
                        global float* p, global float* x) {
  TAKE_NODE(size_of(nodes));
  TAKE_STATE;
  const uint node = index_in(nodes, at), slot = slot_of(level, at.x - 1, at.y - 1, at.z - 1);
  float3 forward = xyz(eps.solvent, eps.solvent, eps.solvent);
  float inflow = 0, slope = 0;
  if (!is_wall(nodes, at)) {
    forward.x = edge_of(&state, node, 0, true, &inflow);
    forward.y = edge_of(&state, node, 1, true, &inflow);
    forward.z = edge_of(&state, node, 2, true, &inflow);
    edge_of(&state, node, 0, false, &inflow);
    edge_of(&state, node, 1, false, &inflow);
    edge_of(&state, node, 2, false, &inflow);
    const float open = kinds[node] == kSolute ? 0 : salt.mass * (float)kinds[node];
    if (open > 0) {
      const float3 response = salt_response(salt, ions, w[node] + vacuum[node] * (1 / eps.solvent));
      inflow -= open * response.x;
      slope = open * response.y;
    }
  }
  if (matches != 0) defect[node] = is_within(core, node_at(nodes, at)) ? inflow : 0;
  if (has_defect != 0) inflow -= defect[node];
  gx[slot] = forward.x, gy[slot] = forward.y, gz[slot] = forward.z;
  mass[slot] = slope, r[slot] = inflow, z[slot] = 0, p[slot] = 0, x[slot] = 0;
}

// The sum of one array over a block of the finer level that has `count` nodes along each axis.
FUNCTION float sum_over(Level fine, global const float* values, int3 first, int3 count) {
  float sum = 0;
  for (int i = first.x; i < first.x + count.x; ++i) {
    for (int j = first.y; j < first.y + count.y; ++j) {
      for (int k = first.z; k < first.z + count.z; ++k) sum += values[slot_of(fine, i, j, k)];
    }
  }
  return sum;
}

// A coarse node is a block of 2 x 2 x 2 fine ones, or fewer at an odd end. Its mass is their sum,
// and its edges are half the sum of those between two blocks.
kernel void pb_coarsen(NODES, Level fine, Level coarse, global float* gx, global float* gy,
                       global float* gz, global float* mass, global float* z) {
  TAKE_NODE(ijk(coarse.nx + 2, coarse.ny + 2, coarse.nz + 2));
  const int3 first = ijk(2 * at.x - 2, 2 * at.y - 2, 2 * at.z - 2);
  const int3 count =
      ijk(at.x == 0 ? 0 : min(2, fine.nx - first.x), at.y == 0 ? 0 : min(2, fine.ny - first.y),
          at.z == 0 ? 0 : min(2, fine.nz - first.z));
  const int3 last = ijk(min(first.x + 1, fine.nx - 1), min(first.y + 1, fine.ny - 1),
                        min(first.z + 1, fine.nz - 1));
  const uint slot = slot_of(coarse, at.x - 1, at.y - 1, at.z - 1);
  gx[slot] = sum_over(fine, gx, ijk(last.x, first.y, first.z), ijk(1, count.y, count.z)) / 2;
  gy[slot] = sum_over(fine, gy, ijk(first.x, last.y, first.z), ijk(count.x, 1, count.z)) / 2;
  gz[slot] = sum_over(fine, gz, ijk(first.x, first.y, last.z), ijk(count.x, count.y, 1)) / 2;
  mass[slot] = sum_over(fine, mass, first, count);
  z[slot] = 0;
}

// Adds the correction to w. With `steepest`, the largest charge of an ion, it is a Newton step: one
// that draws ions on is cut to a logarithm, and `unsettled` is set if any is over `settled`. After
// the linear solve that starts them, it is the potential itself that is so cut.
kernel void pb_correct(NODES, Cubes nodes, global const uchar* kinds, global const float* vacuum,
                       float solvent, Level level, global const float* x, float steepest,
                       int starts, float settled, global uint* unsettled, global float* w) {
  TAKE_NODE(size_of(nodes));
  const uint node = index_in(nodes, at);
  float step = x[slot_of(level, at.x - 1, at.y - 1, at.z - 1)];
  if (steepest > 0 && kinds[node] != kSolute && kinds[node] > 0 && !is_wall(nodes, at)) {
    const float phi = w[node] + vacuum[node] * (1 / solvent);
    if (starts != 0) {
      step = asinh(steepest * (phi + step)) / steepest - phi;
    } else if (!(fabs(step) < settled)) {
      *unsettled = 1;
      if (step * phi >= 0) step = asinh(steepest * step) / steepest;
    }
  }
  w[node] += step;
}

// The share of a cell round `place` that lies in a row of `count` cells of `side`, round 0 and up.
FUNCTION float overlap(float place, float cell, int count, float side) {
  const float end = ((float)count - 0.5F) * side;
  return max(min(place + cell / 2, end) - max(place - cell / 2, -side / 2), 0.0F) / cell;
}

// The sum along each row of m (phi f / 2 - the integral of f), which is what the nonlinear
// equation adds to the energy. The cells of the lattice `inner` are left out.
kernel void pb_salt_energy(ITEMS, Cubes nodes, Cubes inner, global const uchar* kinds,
                           global const float* vacuum, global const float* w, float solvent,
                           Salt salt, global const float* ions, global float* sums) {
  TAKE_ITEM;
  float sum = 0;
  for (uint node = item * nodes.nz; node < (item + 1) * nodes.nz; ++node) {
    if (kinds[node] == kSolute || kinds[node] == 0) continue;
    const float phi = w[node] + vacuum[node] * (1 / solvent);
    const float3 response = salt_response(salt, ions, phi);
    const float3 place =
        node_at(nodes, unflatten(node, size_of(nodes))) - node_at(inner, ijk(0, 0, 0));
    const float outside = 1 - overlap(place.x, nodes.side, inner.nx, inner.side) *
                                  overlap(place.y, nodes.side, inner.ny, inner.side) *
                                  overlap(place.z, nodes.side, inner.nz, inner.side);
    sum += outside * salt.mass * (float)kinds[node] * (phi * response.x / 2 - response.z);
  }
  sums[item] = sum;
}
