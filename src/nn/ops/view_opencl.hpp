// The structs of kernels/nn/tensor.cl, and binding kernels that use it.
#pragma once

#include <initializer_list>
#include <set>

#include "device/opencl/divisor.hpp"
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
        size(triple(view.shape.space)),
        storage(view.storage) {}
  cl_uint offset, pitch, channels;
  Triple size;
  Storage storage;
};

struct WindowArgument {
  explicit WindowArgument(const Window& w)
      : size(triple(w.size)),
        stride(triple(w.stride)),
        dilation(triple(w.dilation)),
        before(triple(w.before)) {}
  Triple size, stride, dilation, before;
};

// How a kernel reaches its views: the build options of kernels/nn/storage.cl.
struct Access {
  // The widest that suits all of `views`, up to 16 bytes of the narrowest. A view with no array
  // does not count. `run` is a count of channels that the width must also divide.
  explicit Access(std::initializer_list<View> views, std::size_t run = 0) {
    std::set<Storage> storages;
    for (const View& view : views) {
      if (view.array == nullptr) continue;
      run |= view.offset | view.pitch | view.shape.channels;
      storages.insert(view.storage);
    }
    const Storage narrowest = storages.empty() ? Storage::float32 : *storages.rbegin();
    storage = storages.size() > 1 ? kMixed : static_cast<int>(narrowest);
    width = run % 4 != 0 ? 1 : run % 8 != 0 ? 4 : 4 * values_per_float(narrowest);
  }
  static Access scalar(std::initializer_list<View> views) { return Access(views, 1); }

  std::string options() const { return fmt::format(" -DWIDTH={} -DSTORAGE={}", width, storage); }

  static constexpr int kMixed = 3;
  std::size_t width;
  int storage;
};

// A kernel of `file`, which may reduce over its work-group.
inline Kernel& tensor_kernel(Kernels& kernels, std::string_view name, std::string_view file,
                             const Access& access, const std::string& options = "") {
  return kernels.get(name, {"common", "reduce", "nn/storage", "nn/tensor", file},
                     access.options() + options, kernels.line());
}

// Binds an elementwise kernel, whose first argument is its count of work-items: one for each run
// of `values` that it takes at once.
template <class... Args>
Launch bind_on_values(Kernels& kernels, std::string_view name, std::string_view file,
                      const Access& access, std::size_t values, const Args&... args) {
  const std::size_t items = values / access.width;
  return tensor_kernel(kernels, name, file, access).bind_items(items, narrow(items), args...);
}

// Shares in kernels/nn/tensor.cl.
struct SharesArgument {
  SharesArgument(const Shape& shape, const Access& access)
      : items(narrow(shape.count() / access.width)),
        runs(shape.channels / access.width),
        x(shape.space[0]),
        y(shape.space[1]),
        z(shape.space[2]) {}
  cl_uint items;
  Divisor runs, x, y, z;
};

// Binds a kernel whose first argument is the shares of a tensor, a work-item to each.
template <class... Args>
Launch bind_on_shares(Kernels& kernels, std::string_view name, std::string_view file,
                      const Access& access, const Shape& shape, const Args&... args) {
  const SharesArgument shares(shape, access);
  return tensor_kernel(kernels, name, file, access).bind_items(shares.items, shares, args...);
}

}  // namespace darkfield::opencl
