// Spreads charges on the mesh by integer atomics, whose sum does not depend on their order. A node
// has a low word, and a high one that counts the low one's overflows, which are rare.
// Needs gather_nodes.cl and ewald_mesh.cl. Build option: GROUP.

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void ewald_clear(global int* words,
                                                                           uint count) {
  if (get_global_id(0) < count) words[get_global_id(0)] = 0;
}

// A work-item takes one line of an atom's nodes along a, so neighbours add to neighbouring words.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void ewald_spread(
    global const uint4* restrict atoms, uint first, uint count, Mesh mesh,
    global const float* restrict window, float scale, global int* words, uint nodes) {
  const uint id = get_global_id(0), j = id / ORDER % ORDER, k = id % ORDER;
  if (id / (ORDER * ORDER) >= count) return;
  const uint4 atom = atoms[first + id / (ORDER * ORDER)];
  if (as_float(atom.w) == 0.0f) return;
  float3 x;
  global int* line = words + locate(mesh, atom.xyz, &x) + j * mesh.row + k;
  const float share =
      as_float(atom.w) * scale * window_at(window, j, x.y).x * window_at(window, k, x.z).x;
  int parts[ORDER], before[ORDER];
#pragma unroll
  for (int i = 0; i < ORDER; ++i) {
    parts[i] = convert_int_rte(share * window_at(window, i, x.x).x);
    before[i] = atomic_add(line + i * mesh.plane, parts[i]);
  }
#pragma unroll
  for (int i = 0; i < ORDER; ++i) {
    const int after = as_int((uint)before[i] + (uint)parts[i]);
    if (((before[i] ^ after) & (parts[i] ^ after)) < 0)
      atomic_add(line + i * mesh.plane + nodes, parts[i] > 0 ? 1 : -1);
  }
}

// It leaves the words clear for the next frame.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void ewald_collect(global int* words,
                                                                             uint nodes, float unit,
                                                                             global float* values) {
  const uint node = get_global_id(0);
  if (node >= nodes) return;
  const int high = words[nodes + node];
  values[node] = mad((float)high, 0x1p32f, (float)words[node]) * unit;
  words[node] = 0;
  if (high != 0) words[nodes + node] = 0;
}
