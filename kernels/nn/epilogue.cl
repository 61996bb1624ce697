// A convolution's fused epilogue: bias, activation, residual and store. Needs tensor.cl.

typedef struct {
  View out, residual, resampled;    // one without channels is none
  int residual_step[3], factor[3];  // these and `resampled` are for tile_epilogue.cl
  Activation activation, last;
  uint filters, out_group;  // of a group, and from one group's outputs to the next
  int has_bias;
} Epilogue;

#define EPILOGUE_PARAMETERS \
  Epilogue e, global const float *restrict bias, global const float *residual, global float *out

Lanes bias_at(Epilogue e, global const float* bias, uint channel) {
  return e.has_bias ? LANES(bias + channel) : (Lanes)(0.0f);
}

uint residual_index(Epilogue e, uint cell, uint channel) {
  return e.residual.offset + cell * e.residual.pitch + channel;
}

Lanes residual_at(Epilogue e, global const float* residual, uint cell, uint channel) {
  return e.residual.channels > 0 ? LOAD(e.residual, residual, residual_index(e, cell, channel))
                                 : (Lanes)(0.0f);
}

Lanes finished(Epilogue e, Lanes sum, Lanes bias, Lanes residual) {
  sum = activate(e.activation, sum + bias);
  return e.residual.channels > 0 ? activate(e.last, sum + residual) : sum;
}
