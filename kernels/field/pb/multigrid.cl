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
  site.k = 2 * ((int)slot - 1) + ((site.i + site.j + colour) & 1);
  const uint place =
      level.first + ((site.i + 1) * (level.ny + 2) + site.j + 1) * level.pitch + slot;
  site.own = place + colour * level.black;
  site.other = place + (1 - colour) * level.black;
  site.exists = site.i < level.nx && slot > 0 && site.k < level.nz;
  return site;
}

// The sums over a node's edges of g (u' - centre), and of g.
float2 pull_on(Level level, EQUATIONS, global const float* u, Site site, float centre) {
  const uint plane = (level.ny + 2) * level.pitch, row = level.pitch;
  const uint own = site.own, other = site.other, above = other + (site.k & 1);
  const float east = gx[own], west = gx[other - plane], north = gy[own], south = gy[other - row];
  const float up = gz[own], down = gz[above - 1];
  const float sum = east + west + north + south + up + down;
  if (u == 0) return (float2)(0, sum);
  return (float2)(east * (u[other + plane] - centre) + west * (u[other - plane] - centre) +
                      north * (u[other + row] - centre) + south * (u[other - row] - centre) +
                      up * (u[above] - centre) + down * (u[above - 1] - centre),
                  sum);
}

// One Gauss-Seidel step at a node. `fresh` takes its neighbours for 0.
void relax_at(Level level, EQUATIONS, global const float* r, global float* z, Site site,
              bool fresh) {
  if (!site.exists) return;
  const float2 pull = fresh ? pull_on(level, gx, gy, gz, mass, 0, site, 0)
                            : pull_on(level, gx, gy, gz, mass, z, site, 0);
  z[site.own] = (r[site.own] + pull.x) / (mass[site.own] + pull.y);
}

// After a black sweep only red nodes have a residual, and a block has four. Items run along z.
void restrict_at(Level fine, Level coarse, EQUATIONS, global float* r, global const float* z,
                 uint item) {
  const int3 at = unflatten(item, (int3)(coarse.nx, coarse.ny, coarse.nz));
  if (at.x >= coarse.nx) return;
  float sum = 0;
  for (int n = 0; n < 4; ++n) {
    Site site = {2 * at.x + n / 2, 2 * at.y + n % 2, 2 * at.z + (n / 2 + n) % 2};
    if (site.i >= fine.nx || site.j >= fine.ny || site.k >= fine.nz) continue;
    site.own = slot_of(fine, site.i, site.j, site.k);
    site.other = site.own + fine.black;
    const float centre = z[site.own];
    sum +=
        r[site.own] - mass[site.own] * centre + pull_on(fine, gx, gy, gz, mass, z, site, centre).x;
  }
  r[slot_of(coarse, at.x, at.y, at.z)] = sum;
}

// Red nodes are enough, since a black sweep follows.
void prolong_at(Level fine, Level coarse, global float* z, uint item) {
  const Site site = site_of(fine, item, 0);
  if (site.exists) z[site.own] += z[slot_of(coarse, site.i / 2, site.j / 2, site.k / 2)];
}

kernel void pb_relax(Level level, EQUATIONS, global const float* r, global float* z, int colour,
                     int fresh) {
  relax_at(level, gx, gy, gz, mass, r, z, site_of(level, get_global_id(0), colour), fresh);
}

kernel void pb_restrict(Level fine, Level coarse, EQUATIONS, global float* r,
                        global const float* z) {
  restrict_at(fine, coarse, gx, gy, gz, mass, r, z, get_global_id(0));
}

kernel void pb_prolong(Level fine, Level coarse, global float* z) {
  prolong_at(fine, coarse, z, get_global_id(0));
}

// The whole cycle from level `first` down, in one work-group: these levels are too small to pay
// for launches of their own.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void pb_small_cycle(
    global const Level* levels, int first, int count, EQUATIONS, global float* r, global float* z) {
  const int depth = count - first;
  // Five steps on each level going down, then five going up.
  for (int step = 0; step < 10 * depth; ++step) {
    const bool down = step < 5 * depth;
    const int index = down ? first + step / 5 : first + 2 * depth - 1 - step / 5, stage = step % 5;
    const Level level = levels[index], coarse = levels[min(index + 1, count - 1)];
    const bool transfers = stage == (down ? 4 : 0);
    const uint items = !transfers           ? slots_of(level)
                       : index + 1 == count ? 0
                       : down               ? coarse.nx * coarse.ny * coarse.nz
                                            : slots_of(level);
    for (uint item = get_local_id(0); item < items; item += GROUP) {
      if (!transfers) {
        relax_at(level, gx, gy, gz, mass, r, z, site_of(level, item, stage & 1),
                 down && stage == 0);
      } else if (down) {
        restrict_at(level, coarse, gx, gy, gz, mass, r, z, item);
      } else {
        prolong_at(level, coarse, z, item);
      }
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

// x += alpha p and r -= alpha q, where z holds q. The items are all of the finest level's slots.
kernel void pb_step(uint items, float alpha, global const float* p, global const float* z,
                    global float* x, global float* r) {
  const uint item = get_global_id(0);
  if (item >= items) return;
  x[item] += alpha * p[item];
  r[item] -= alpha * z[item];
}

kernel void pb_turn(uint items, float beta, global const float* z, global float* p) {
  const uint item = get_global_id(0);
  if (item < items) p[item] = z[item] + beta * p[item];
}

// With `applies`, z = A u, and each work-group sums its part of u . z; without, only the sums.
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
      const float centre = u[site.own];
      const float image =
          applies ? mass[site.own] * centre - pull_on(level, gx, gy, gz, mass, u, site, centre).x
                  : z[site.own];
      if (applies) z[site.own] = image;
      sum += centre * image;
    }
  }
  sum = reduce(sum, false, 1, shared);
  if (get_local_id(0) == 0) sums[get_group_id(0)] = sum;
}
