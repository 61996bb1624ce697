// The first stage of normalization.cl's reductions, taken in a convolution's epilogue while the
// values are in registers. Each tile is a part. Needs epilogue.cl and the files of product/.
// Build options: SUMMING, one of these; SLOPE, the family of the activation that a gradient passes.

#define NO_SUMS 0
#define MOMENTS 1    // of the values z: the sums of z and z²
#define BY_SUMS 2    // the values are a gradient g, times the slope at z: the sums of g and g z
#define BY_OUTPUT 3  // the same, with a rectifier's slope at its output

typedef struct {
  View z, out;
  Activation activation;
} Summed;

typedef struct {
  Summed layer;
  global const float *z, *out, *kept;
  global float* partials;
} BatchSums;

typedef struct {
  Lanes first, second, gain, shift;
} Tally;

// `kept` has rows of the means, gains and biases.
void begin_tally(BatchSums b, uint channel, Tally* t) {
  if (SUMMING != BY_SUMS) return;
  t->gain = LANES(b.kept + b.layer.z.channels + channel);
  t->shift = LANES(b.kept + 2 * b.layer.z.channels + channel) - LANES(b.kept + channel) * t->gain;
}

// Returns what to store.
Lanes tallied(BatchSums b, Tally* t, Lanes values, Lanes z, Lanes out, bool counts) {
  if (SUMMING == NO_SUMS) return values;
  if (SUMMING == BY_SUMS) values *= slope(SLOPE, b.layer.activation, z * t->gain + t->shift);
  if (SUMMING == BY_OUTPUT) values *= rectifier_slope(b.layer.activation, out);
  if (counts) {
    t->first += values;
    t->second += values * (SUMMING == MOMENTS ? values : z);
  }
  return values;
}

// Adds up the tallies of a slice, each through the first staged run that its work-item has read.
// The `filters` of a row are one or more cells of `channels`, each a part of its own.
void store_tallies(BatchSums b, Tally t, local float* staged, uint tile, uint first_filter,
                   uint filters, uint channels, bool is_first) {
  const uint rows = min(OUT_DOWN, STAGED_ROWS);
#if SUMMING != NO_SUMS
#pragma unroll
  for (uint sum = 0; sum < 2; ++sum) {
    if (sum > 0) SYNC_FINISHERS();
    if (FINISHER / OUT_ACROSS < rows) JOIN(vstore, WIDTH)
    (sum == 0 ? t.first : t.second, 0,
     staged + staged_at(FINISHER / OUT_ACROSS, FINISHER % OUT_ACROSS * WIDTH));
    SYNC_FINISHERS();
    for (uint column = FINISHER; column < COLUMNS && first_filter + column < filters;
         column += FINISHERS) {
      const uint filter = tile * filters + first_filter + column;
      global float* const to = b.partials + filter + (filter / channels + sum) * channels;
      float total = is_first ? 0.0f : *to;
#pragma unroll
      for (uint row = 0; row < rows; ++row) total += staged[staged_at(row, column)];
      *to = total;
    }
  }
#endif
}
