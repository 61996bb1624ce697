// The structs of kernels/nn/tensor.cl and kernels/nn/epilogue.cl.
#pragma once

#include <initializer_list>

#include "device/opencl/kernels.hpp"
#include "nn/ops/training_ops.hpp"

namespace darkfield::opencl {

using Triple = std::array<cl_int, 3>;

inline Triple triple(const Size3& sizes) {
  return {cl_int(sizes[0]), cl_int(sizes[1]), cl_int(sizes[2])};
}

struct ViewArgument {
  explicit ViewArgument(const View& view)
      : offset(narrow(view.offset)),
        pitch(narrow(view.pitch)),
        channels(view.array != nullptr ? narrow(view.shape.channels) : 0),
        size(triple(view.shape.space)) {}
  cl_uint offset, pitch, channels;
  Triple size;
};

struct WindowArgument {
  explicit WindowArgument(const Window& w)
      : size(triple(w.size)),
        stride(triple(w.stride)),
        dilation(triple(w.dilation)),
        before(triple(w.before)) {}
  Triple size, stride, dilation, before;
};

struct OperandArgument {
  explicit OperandArgument(const Operand& o)
      : view(o.view),
        scale(o.scale),
        step(triple(o.step)),
        repeat(triple(o.repeat)),
        start(triple(o.start)),
        one_channel(o.one_channel),
        sparse(o.sparse) {}
  ViewArgument view;
  float scale;
  Triple step, repeat, start;
  cl_int one_channel, sparse;
};

// Asynchronous copies and tf32 came with Ampere.
inline bool has_tensor_cores(const DeviceDescription& device) {
  return device.nvidia_generation >= 8;
}

// For kernels/nn/tile_copy.cl and kernels/nn/tensor_cores.cl.
inline std::string tile_options(const DeviceDescription& device, bool tf32) {
  if (!has_tensor_cores(device)) return "";
  return tf32 ? " -DASYNC_COPY -DTENSOR_CORES" : " -DASYNC_COPY";
}

// Whether each view that has an array can be read four channels at a time.
inline bool in_fours(std::initializer_list<View> views) {
  return std::ranges::all_of(views, [](const View& v) {
    return v.array == nullptr || (v.offset | v.pitch | v.shape.channels) % 4 == 0;
  });
}

inline std::string width_option(bool fours) {
  return fours ? " -DWIDTH=4" : " -DWIDTH=1";
}

// A kernel of `file` whose first argument is its count of work-items: one for each of `values`, or
// for each four.
template <class... Args>
void launch_on_values(Kernels& kernels, std::string_view name, std::string_view file, bool fours,
                      std::size_t values, const Args&... args) {
  const std::size_t items = values / (fours ? 4 : 1);
  kernels.get(name, {"common", "nn/tensor", file}, width_option(fours), kernels.line())
      .launch_items(items, narrow(items), args...);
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

// TensorOps::repack, which can also round to tf32.
void repack(Kernels& kernels, const Repacking& repacking, bool to_tf32, const Array<float>& from,
            const Array<float>& to);
// TrainingOps::bind_weight_gradient. `parts` is scratch space, which grows as needed.
std::unique_ptr<BoundWeightGradient> bind_weight_gradient(Queue& queue, Kernels& kernels,
                                                          const Convolution& c,
                                                          Array<float>& parts);
// TensorOps::bind.
std::unique_ptr<BoundConvolution> bind_own_convolution(Queue& queue, Kernels& kernels,
                                                       const Convolution& c, const Filters& filters,
                                                       ConvolutionMethod method,
                                                       std::size_t spare_bytes);

}  // namespace darkfield::opencl
