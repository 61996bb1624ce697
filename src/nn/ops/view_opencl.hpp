// The structs of kernels/nn/tensor.cl, and binding kernels that use it.
#pragma once

#include <initializer_list>

#include "device/opencl/kernels.hpp"
#include "nn/ops/op.hpp"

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

// Whether each view that has an array can be read four channels at a time.
inline bool in_fours(std::initializer_list<View> views) {
  return std::ranges::all_of(views, [](const View& v) {
    return v.array == nullptr || (v.offset | v.pitch | v.shape.channels) % 4 == 0;
  });
}

inline std::string width_option(bool fours) {
  return fours ? " -DWIDTH=4" : " -DWIDTH=1";
}

// Binds an elementwise kernel of `file`, whose first argument is its count of work-items: one for
// each of `values`, or with `fours`, for each float4.
template <class... Args>
Launch bind_on_values(Kernels& kernels, std::string_view name, std::string_view file, bool fours,
                      std::size_t values, const Args&... args) {
  const std::size_t items = values / (fours ? 4 : 1);
  return kernels.get(name, {"common", "nn/tensor", file}, width_option(fours), kernels.line())
      .bind_items(items, narrow(items), args...);
}

// A kernel of `file` that reduces over its work-group.
inline Kernel& reducing_kernel(Kernels& kernels, std::string_view name, std::string_view file,
                               bool fours = false) {
  return kernels.get(name, {"common", "nn/tensor", "reduce", file}, width_option(fours),
                     kernels.line());
}

}  // namespace darkfield::opencl
