// B-spline charge spreading onto a mesh, [x][y][z], as a gather. A work-group owns 8^3 nodes. It
// compacts the atoms whose splines reach them, and stages each as three rows of 8 weights in local
// memory; a work-item then sums a line of 8 nodes along x in registers. An atom's weights are
// recomputed for every cube it reaches, but no atomic adds are needed, so results are reproducible.
// The cost is arithmetic: each atom updates all 512 nodes of a cube, however few it reaches.
// Needs common.cl, keep.cl, walk.cl, cells.cl and spline.cl. Build option: GROUP, at most 64.

#define SIDE 8
#define ROUNDS ((SIDE * SIDE + GROUP - 1) / GROUP)
#define STRIDE (3 * SIDE + 4)  // floats for each staged atom, padded against bank conflicts

// Writes an atom's weights along one axis, times `scale`, for the cube's nodes from `first`.
void stage_axis(ulong offset, ulong step, int first, float scale, local float* window) {
  float w[ORDER], slopes[ORDER];
  const int start = spline_weights(offset, step, w, slopes) - first;
#pragma unroll
  for (int i = 0; i < SIDE; ++i) window[i] = 0.0f;
#pragma unroll
  for (int k = 0; k < ORDER; ++k) {
    if (start + k >= 0 && start + k < SIDE) window[start + k] = scale * w[k];
  }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void spread(global const Particle* atoms,
                                                                      global const uint* starts,
                                                                      CellLayout cells,
                                                                      Lattice mesh,
                                                                      global float* out) {
  local Walk walk;
  local float4 staged[GROUP * STRIDE / 4];
  local float* const windows = (local float*)staged;
  const uint item = get_local_id(0);
  const int3 size = size_of(mesh);
  const int3 first = unflatten(get_group_id(0), (size + SIDE - 1) / SIDE) * SIDE;
  const long3 origin = lattice_point(mesh, (int3)(0));
  const long3 low = lattice_point(mesh, first - ORDER / 2);
  const long3 high = lattice_point(mesh, first + SIDE - 1 + ORDER / 2);
  const CellBox box = cells_touching(cells, low, high);

  // A work-item sums a line along x, or several if the group is smaller than the cube's face.
  // Kahan summation keeps the splines' far tails; losing them would leave neutral water charged.
  float8 sum[ROUNDS], lost[ROUNDS];
#pragma unroll
  for (int round = 0; round < ROUNDS; ++round) sum[round] = lost[round] = (float8)(0.0f);

  for (int columns_done = 0; columns_done < box.columns; columns_done += GROUP) {
    const uint count = walk_columns(&walk, cells, starts, box, columns_done);
    int column = 0;
    for (uint done = 0; done < count; done += GROUP) {
      long3 at = origin;
      float charge = 0.0f;
      bool keep = false;
      if (done + item < count) {
        const Particle atom = atoms[walk_atom(&walk, done + item, &column)];
        at = position_of(atom);
        charge = atom.charge;
        keep = all(at >= low) && all(at < high);
      }
      const uint2 kept = count_kept(&walk.kept, keep);
      if (keep) {
        local float* window = windows + kept.x * STRIDE;
        stage_axis(at.x - origin.x, mesh.step[0], first.x, charge, window);
        stage_axis(at.y - origin.y, mesh.step[1], first.y, 1.0f, window + SIDE);
        stage_axis(at.z - origin.z, mesh.step[2], first.z, 1.0f, window + 2 * SIDE);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      forget_kept(&walk.kept);

      for (uint i = 0; i < kept.y; ++i) {
        const float8 along_x = (float8)(staged[i * (STRIDE / 4)], staged[i * (STRIDE / 4) + 1]);
        local const float* window = windows + i * STRIDE;
#pragma unroll
        for (int round = 0; round < ROUNDS; ++round) {
          const uint line = (item + round * GROUP) % (SIDE * SIDE);
          const float across = window[SIDE + line / SIDE] * window[2 * SIDE + line % SIDE];
          const float8 term = along_x * across + lost[round], total = sum[round] + term;
          lost[round] = term - (total - sum[round]);
          sum[round] = total;
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }

#pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
    const uint line = item + round * GROUP;
    const int y = first.y + line / SIDE, z = first.z + line % SIDE;
    float values[SIDE];
    vstore8(sum[round], 0, values);
#pragma unroll
    for (int i = 0; i < SIDE; ++i) {
      if (line < SIDE * SIDE && first.x + i < size.x && y < size.y && z < size.z) {
        out[((uint)(first.x + i) * size.y + y) * size.z + z] = values[i];
      }
    }
  }
}
