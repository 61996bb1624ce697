// Exclusive prefix sums of counts, in runs. Sums saturate, so that an overflow shows in the total.

enum ScanRun { kScanRun = 64 };

kernel void pb_sum_runs(ITEMS, global const uint* counts, uint size, global uint* sums) {
  TAKE_ITEM;
  uint sum = 0;
  for (uint i = item * kScanRun; i < min((item + 1) * kScanRun, size); ++i) {
    sum = add_sat(sum, counts[i]);
  }
  sums[item] = sum;
}

// `starts` has the sum before each run, unless there is only one. The total goes to counts[size].
kernel void pb_scan_runs(ITEMS, global uint* counts, uint size, global const uint* starts) {
  TAKE_ITEM;
  uint sum = item == 0 ? 0 : starts[item];
  const uint end = min((item + 1) * kScanRun, size);
  for (uint i = item * kScanRun; i < end; ++i) {
    const uint count = counts[i];
    counts[i] = sum;
    sum = add_sat(sum, count);
  }
  if (end == size) counts[size] = sum;
}

kernel void pb_clear(ITEMS, global uint* counts) {
  TAKE_ITEM;
  counts[item] = 0;
}
