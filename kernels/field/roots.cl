// Microbenchmark of rsqrt throughput, the ceiling that the direct sum is compared with.
// Needs common.cl. Build options: GROUP and CHAINS.

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void take_roots(uint rounds,
                                                                          global float* out) {
  float chains[CHAINS];
#pragma unroll
  for (int i = 0; i < CHAINS; ++i) chains[i] = get_global_id(0) + i + 2.0f;
#pragma unroll 8
  for (uint round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < CHAINS; ++i) chains[i] = root(chains[i]);
  }
  float sum = 0.0f;
#pragma unroll
  for (int i = 0; i < CHAINS; ++i) sum += chains[i];
  out[get_global_id(0)] = sum;
}
