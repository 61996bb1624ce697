// What the launchers of convolutions share, and the structs of kernels/nn/epilogue.cl.
#pragma once

#include "nn/convolution/convolution_ops.hpp"
#include "nn/ops/view_opencl.hpp"

namespace darkfield::opencl {

// Asynchronous copies and tf32 came with Ampere.
inline bool has_tensor_cores(const DeviceDescription& device) {
  return device.nvidia_generation >= 8;
}

// For kernels/nn/tile_copy.cl and kernels/nn/tensor_cores.cl.
inline std::string tile_options(const DeviceDescription& device, bool tf32) {
  if (!has_tensor_cores(device)) return "";
  return tf32 ? " -DASYNC_COPY -DTENSOR_CORES" : " -DASYNC_COPY";
}

struct EpilogueArgument {
  ActivationFormula activation, last;
  cl_uint filters;
  cl_uint out_offset, out_pitch, out_group;
  cl_uint residual_offset, residual_pitch;
  cl_int has_bias, has_residual, aligned;
};

// An epilogue and its three buffers. Those that it does not use still need to be some buffer.
struct Epilogue {
  EpilogueArgument argument;
  const Array<float>& bias;
  const Array<float>& residual;
  const Array<float>& out;

  static Epilogue of(const Convolution& c, const Array<float>& bias, const View* residual,
                     const View& out) {
    const std::size_t filters = c.out.channels / c.groups;
    const View& skip = residual != nullptr ? *residual : out;
    return {{formula(c.activation), formula(c.last), narrow(filters), narrow(out.offset),
             narrow(out.pitch), narrow(filters), narrow(skip.offset), narrow(skip.pitch), 1,
             residual != nullptr, filters % 4 == 0 && in_fours({out, skip})},
            bias,
            *skip.array,
            *out.array};
  }

  // Stores the bare sums as [group][cell][filter]. `filters` is a multiple of four.
  static Epilogue bare(std::size_t cells, std::size_t filters, const Array<float>& out,
                       std::size_t offset) {
    return {{{},
             {},
             narrow(filters),
             narrow(offset),
             narrow(filters),
             narrow(cells * filters),
             0,
             0,
             0,
             0,
             1},
            out,
            out,
            out};
  }
};

// These do what ConvolutionOps says. `scratch` grows as needed.
std::unique_ptr<BoundConvolution> bind_own_convolution(Queue& queue, Kernels& kernels,
                                                       const Convolution& c, const Filters& filters,
                                                       ConvolutionMethod method,
                                                       std::size_t spare_bytes);
Pass repack(Kernels& kernels, const Repacking& repacking, bool to_tf32, const Array<float>& from,
            const Array<float>& to);
Pass weight_gradient(Queue& queue, Kernels& kernels, const Convolution& c, const View& in,
                     const View& out_gradient, const Array<float>& gradients, std::size_t first,
                     Array<float>& scratch);

}  // namespace darkfield::opencl
