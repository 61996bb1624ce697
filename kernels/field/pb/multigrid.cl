// Conjugate gradients and their V-cycle on a device. All levels share six buffers: the conductances
// of each node's three forward edges, its mass, the residual r and the correction z. An item has
// one slot of one colour; walls and padding are never written.

#define EQUATIONS \
  global const float *gx, global const float *gy, global const float *gz, global const float *mass

typedef struct {
  int i, j, k;
  uint own, other;  // the node's slot, and the same one of the other colour
  bool exists;
} Site;

uint slots_of(Level level) {
  return level.nx * level.ny * level.pitch;
}

Site site_of(Level level, uint item, int colour) {
  const uint row = item / level.pitch, slot = item - row * level.pitch;
  Site site;
  site.i = row / level.ny;
  site.j = row - site.i * level.ny;
  // The parity of a sum here would crash LLVM 15's compiler for AMD.
  site.k = 2 * ((int)slot - 1) + ((site.i ^ site.j ^ colour) & 1);
  const uint place =
      level.first + ((site.i + 1) * (level.ny + 2) + site.j + 1) * level.pitch + slot;
  site.own = place + colour * level.black;
  site.other = place + (1 - colour) * level.black;
  site.exists = site.i < level.nx && slot > 0 && site.k < level.nz;
  return site;
}

// A value for each of a node's edges: forward and backward along x, y and z.
typedef struct {
  float3 ahead, behind;
} Six;

Six edges_of(Level level, EQUATIONS, Site site) {
  const uint plane = (level.ny + 2) * level.pitch, below = site.other + (site.k & 1) - 1;
  return (Six){(float3)(gx[site.own], gy[site.own], gz[site.own]),
               (float3)(gx[site.other - plane], gy[site.other - level.pitch], gz[below])};
}

Six neighbours_of(Level level, global const float* u, Site site) {
  const uint plane = (level.ny + 2) * level.pitch, above = site.other + (site.k & 1);
  return (Six){(float3)(u[site.other + plane], u[site.other + level.pitch], u[above]),
               (float3)(u[site.other - plane], u[site.other - level.pitch], u[above - 1])};
}

float total_of(float3 a) {
  return a.x + a.y + a.z;
}

// A u at a node. Neighbours are subtracted first, so that float32 loses little.
float image_at(Level level, EQUATIONS, global const float* u, Site site) {
  const Six g = edges_of(level, gx, gy, gz, mass, site), beside = neighbours_of(level, u, site);
  const float centre = u[site.own];
  return mass[site.own] * centre +
         total_of(g.ahead * (centre - beside.ahead) + g.behind * (centre - beside.behind));
}

// What Gauss-Seidel gives a node with this residual and these neighbours.
float relaxed(Level level, EQUATIONS, Site site, float residual, Six beside) {
  const Six g = edges_of(level, gx, gy, gz, mass, site);
  return (residual + total_of(g.ahead * beside.ahead + g.behind * beside.behind)) /
         (mass[site.own] + total_of(g.ahead + g.behind));
}

// A level's first red sweep starts from 0, so it is done by whatever makes the residual.
float first_relaxed(Level level, EQUATIONS, Site site, float residual) {
  return relaxed(level, gx, gy, gz, mass, site, residual, (Six){(float3)0, (float3)0});
}

// The coarse correction at a node's neighbours. Along each axis, one is in the node's own block.
Six corrections_round(Level fine, Level coarse, global const float* z, Site site) {
  const int3 at = (int3)(site.i, site.j, site.k), block = at >> 1, next = block + 2 * (at & 1) - 1;
  const int3 odd = (at & 1) != 0, last = at + 1 == (int3)(fine.nx, fine.ny, fine.nz);
  const float3 own = z[slot_of(coarse, block.x, block.y, block.z)];
  const float3 other = (float3)(z[slot_of(coarse, next.x, block.y, block.z)],
                                z[slot_of(coarse, block.x, next.y, block.z)],
                                z[slot_of(coarse, block.x, block.y, next.z)]);
  return (Six){select(select(own, other, odd), (float3)0, last), select(other, own, odd)};
}

// The first black sweep on the way up `corrects` its neighbours as it reads them. The red sweep
// that follows does not read its old values, so those are never stored.
void relax_at(Level level, Level coarse, EQUATIONS, global const float* r, global float* z,
              Site site, bool corrects) {
  if (!site.exists) return;
  Six beside = neighbours_of(level, z, site);
  if (corrects) {
    const Six more = corrections_round(level, coarse, z, site);
    beside.ahead += more.ahead;
    beside.behind += more.behind;
  }
  z[site.own] = relaxed(level, gx, gy, gz, mass, site, r[site.own], beside);
}

Site red_site(Level level, int i, int j, int k) {
  const uint own = slot_of(level, i, j, k);
  return (Site){i, j, k, own, own + level.black, i < level.nx && j < level.ny && k < level.nz};
}

// After a black sweep only red nodes have a residual, and a block has four. Items run along z.
void restrict_at(Level fine, Level coarse, EQUATIONS, global float* r, global float* z, uint item) {
  const int3 at = unflatten(item, (int3)(coarse.nx, coarse.ny, coarse.nz));
  if (at.x >= coarse.nx) return;
  float sum = 0;
  for (int n = 0; n < 4; ++n) {
    const Site site =
        red_site(fine, 2 * at.x + n / 2, 2 * at.y + n % 2, 2 * at.z + (n / 2 + n) % 2);
    if (site.exists) sum += r[site.own] - image_at(fine, gx, gy, gz, mass, z, site);
  }
  const Site block = red_site(coarse, at.x, at.y, at.z);
  r[block.own] = sum;
  if (((at.x ^ at.y ^ at.z) & 1) == 0)
    z[block.own] = first_relaxed(coarse, gx, gy, gz, mass, block, sum);
}

kernel void pb_relax(Level level, Level coarse, EQUATIONS, global const float* r, global float* z,
                     int colour, int corrects) {
  relax_at(level, coarse, gx, gy, gz, mass, r, z, site_of(level, get_global_id(0), colour),
           corrects);
}

kernel void pb_restrict(Level fine, Level coarse, EQUATIONS, global float* r, global float* z) {
  restrict_at(fine, coarse, gx, gy, gz, mass, r, z, get_global_id(0));
}

// The cycle from level `first` down, in one work-group: these levels are too small to pay for
// launches of their own. Each has four steps on the way down, and four on the way up.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void pb_small_cycle(
    global const Level* levels, int first, int count, EQUATIONS, global float* r, global float* z) {
  const int depth = count - first;
  for (int leg = 0; leg < 2 * depth; ++leg) {
    const bool down = leg < depth;
    const int index = first + (down ? leg : 2 * depth - 1 - leg);
    const bool coarsest = index + 1 == count;
    const Level level = levels[index], coarse = levels[coarsest ? index : index + 1];
    for (int step = 0; step < 4; ++step) {
      const bool restricts = down && step == 3;
      const uint blocks = coarsest ? 0 : coarse.nx * coarse.ny * coarse.nz;
      for (uint item = get_local_id(0); item < (restricts ? blocks : slots_of(level));
           item += GROUP) {
        if (restricts) {
          restrict_at(level, coarse, gx, gy, gz, mass, r, z, item);
        } else {
          relax_at(level, coarse, gx, gy, gz, mass, r, z, site_of(level, item, 1 - step % 2),
                   !down && step == 0 && !coarsest);
        }
      }
      barrier(CLK_GLOBAL_MEM_FENCE);
    }
  }
}

// The step's length: `product` over the total of the work-groups' sums.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void pb_step_length(
    float product, global const float* sums, uint count, global float* length) {
  local float shared[GROUP];
  float sum = 0;
  for (uint n = get_local_id(0); n < count; n += GROUP) sum += sums[n];
  sum = reduce(sum, false, 1, shared);
  if (get_local_id(0) == 0) *length = product / sum;
}

// If it `moves`, x += length p and r -= length q, where z holds q. Then the first red sweep.
kernel void pb_step(Level level, EQUATIONS, int moves, global const float* length,
                    global const float* p, global float* z, global float* x, global float* r) {
  for (int colour = 0; colour < 2; ++colour) {
    const Site site = site_of(level, get_global_id(0), colour);
    if (!site.exists) continue;
    float residual = r[site.own];
    if (moves) {
      r[site.own] = residual -= *length * z[site.own];
      x[site.own] += *length * p[site.own];
    }
    if (colour == 0) z[site.own] = first_relaxed(level, gx, gy, gz, mass, site, residual);
  }
}

// The items are all of the finest level's slots.
kernel void pb_turn(uint items, float beta, global const float* z, global float* p) {
  const uint item = get_global_id(0);
  if (item < items) p[item] = z[item] + beta * p[item];
}

// With `applies`, z = A u; without, a red sweep for the residual u. Each work-group then sums its
// part of u . z.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void pb_product(Level level, EQUATIONS,
                                                                          global const float* u,
                                                                          global float* z,
                                                                          int applies,
                                                                          global float* sums) {
  local float shared[GROUP];
  float sum = 0;
  for (uint item = get_global_id(0); item < slots_of(level); item += get_global_size(0)) {
    for (int colour = 0; colour < 2; ++colour) {
      const Site site = site_of(level, item, colour);
      if (!site.exists) continue;
      if (applies) {
        z[site.own] = image_at(level, gx, gy, gz, mass, u, site);
      } else if (colour == 0) {
        relax_at(level, level, gx, gy, gz, mass, u, z, site, false);
      }
      sum += u[site.own] * z[site.own];
    }
  }
  sum = reduce(sum, false, 1, shared);
  if (get_local_id(0) == 0) sums[get_group_id(0)] = sum;
}
