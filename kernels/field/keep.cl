// Stable stream compaction within a work-group, by a ballot mask in local memory and popcount.
// Preserving the order keeps sums bitwise reproducible. Needs GROUP.

#define MASK_WORDS ((GROUP + 31) / 32)

typedef struct {
  uint masks[MASK_WORDS];
} Kept;

// Clears the mask. A barrier must separate this from count_kept, in either order.
void forget_kept(local Kept* kept) {
  if (get_local_id(0) < MASK_WORDS) kept->masks[get_local_id(0)] = 0;
}

// Returns how many work-items keep their item (.y), and how many of those come before this (.x).
uint2 count_kept(local Kept* kept, bool keep) {
  const uint item = get_local_id(0), bit = 1u << item % 32;
  if (keep) atomic_or(&kept->masks[item / 32], bit);
  barrier(CLK_LOCAL_MEM_FENCE);
  uint2 counts = (uint2)(0);
#pragma unroll
  for (uint word = 0; word < MASK_WORDS; ++word) {
    const uint mask = kept->masks[word];
    if (word == item / 32) counts.x = counts.y + popcount(mask & (bit - 1));
    counts.y += popcount(mask);
  }
  return counts;
}
