// A convolution's fused epilogue: bias, activation, residual and store. Needs tensor.cl.
// Build options: BIASED and ADDS, 1 if there is a bias and a residual; FIRST and LAST, the families
// of the activations before and after the residual.

typedef struct {
  View out, residual, resampled;    // one without channels is none
  int residual_step[3], factor[3];  // these and `resampled` are for tile_epilogue.cl
  Activation activation, last;
  uint filters, out_group;  // of a group, and from one group's outputs to the next
} Epilogue;

#define EPILOGUE_PARAMETERS \
  Epilogue e, global const float *bias, global const float *residual, global float *out

Lanes bias_at(global const float* bias, uint channel) {
  return BIASED ? LANES(bias + channel) : (Lanes)(0.0f);
}

uint residual_index(Epilogue e, uint cell, uint channel) {
  return e.residual.offset + cell * e.residual.pitch + channel;
}

Lanes finished(Epilogue e, Lanes sum, Lanes bias, Lanes residual) {
  sum = activate(FIRST, e.activation, BIASED ? sum + bias : sum);
  return ADDS ? activate(LAST, e.last, sum + residual) : sum;
}
