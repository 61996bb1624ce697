// The split-K reduction of convolution.cl, in a fixed order, followed by the epilogue.
// Needs common.cl, tensor.cl and epilogue.cl. The parts are [group][split][cell][runs of four].

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void sum_splits(
    global const float4* restrict parts, uint groups, uint splits, uint cells, uint runs,
    EPILOGUE_PARAMETERS) {
  const int3 at = unflatten(get_global_id(0), (int3)(0, cells, runs));
  if (at.x >= groups) return;
  parts += (at.x * splits * cells + at.y) * runs + at.z;
  float4 sum = (float4)(0.0f);
#pragma unroll 4
  for (uint split = 0; split < splits; ++split) sum += parts[split * cells * runs];
  finish(EPILOGUE, at.x, at.y, 4 * at.z, sum);
}
