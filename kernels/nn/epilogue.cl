// A convolution's fused epilogue: bias, activation, residual and store. Needs tensor.cl.

typedef struct {
  Activation activation, last;
  uint filters;  // in a group
  uint out_offset, out_pitch, out_group;
  uint residual_offset, residual_pitch;
  int has_bias, has_residual;
  int aligned;  // four filters can be loaded and stored at once
} Epilogue;

#define EPILOGUE_PARAMETERS \
  Epilogue e, global const float *restrict bias, global const float *residual, global float *out
#define EPILOGUE e, bias, residual, out

float4 load_some(global const float* from, uint count, bool aligned) {
  if (aligned) return *(global const float4*)from;
  return (float4)(from[0], from[min(1u, count - 1)], from[min(2u, count - 1)],
                  from[min(3u, count - 1)]);
}

// Finishes and stores the sums of four filters of a group, from `filter` on, at one cell.
void finish(EPILOGUE_PARAMETERS, uint group, uint cell, uint filter, float4 sum) {
  if (filter >= e.filters) return;
  const uint count = e.filters - filter, channel = group * e.filters + filter;
  if (e.has_bias) sum = activate4(e.activation, sum + load_some(bias + channel, count, e.aligned));
  if (e.has_residual) {
    residual += e.residual_offset + cell * e.residual_pitch + channel;
    sum = activate4(e.last, sum + load_some(residual, count, e.aligned));
  }
  out += e.out_offset + group * e.out_group + cell * e.out_pitch + filter;
  if (e.aligned) {
    *(global float4*)out = sum;
    return;
  }
  out[0] = sum.x;
  if (count > 1) out[1] = sum.y;
  if (count > 2) out[2] = sum.z;
  if (count > 3) out[3] = sum.w;
}
