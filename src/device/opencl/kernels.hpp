// A backend's kernel objects, built on first use from the embedded files of kernels/.
#pragma once

#include <initializer_list>
#include <map>
#include <string>

#include "device/opencl/queue.hpp"

namespace darkfield::opencl {

// Buffers hold under 2^31 elements, so every count fits.
inline cl_uint narrow(std::size_t count) {
  return static_cast<cl_uint>(count);
}

class Kernel {
 public:
  Kernel(Queue& queue, std::string_view name, KernelHandle handle, const TileShape& shape)
      : queue_(queue), name_(name), handle_(std::move(handle)), shape_(shape) {}

  // The shape that it was built with, which is the one asked for if the device allows that.
  const TileShape& shape() const { return shape_; }
  std::size_t group() const { return volume(shape_.group); }

  // Arrays go as buffers, and anything else by value.
  template <class... Args>
  void launch_groups(std::size_t groups, const Args&... args) {
    cl_uint index = 0;
    (set(index++, args), ...);
    queue_.launch(handle_.get(), name_, groups, group());
  }

  template <class... Args>
  void launch_items(std::size_t items, const Args&... args) {
    launch_groups(ceil_div(items, group()), args...);
  }

 private:
  template <class T>
  void set(cl_uint index, const Array<T>& array) {
    set(index, memory_of(array.buffer()));
  }
  template <class T>
  void set(cl_uint index, const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_same_v<T, std::size_t>);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a cl_mem is a pointer, passed by value.
    check(clSetKernelArg(handle_.get(), index, sizeof(T), &value), "clSetKernelArg");
  }

  Queue& queue_;
  std::string_view name_;
  KernelHandle handle_;
  TileShape shape_;
};

struct GroupRefused : DeviceError {
  GroupRefused(const std::string& message, std::size_t size) : DeviceError(message), group(size) {}
  std::size_t group;
};

class Kernels {
 public:
  Kernels(Queue& queue, const BackendSettings& settings);

  // `files` are joined in order, without "kernels/" and ".cl". If one is called tile, they get the
  // GROUP_ and TILE_ options from `shape`; otherwise GROUP. `name` must be a literal.
  Kernel& get(std::string_view name, std::initializer_list<std::string_view> files,
              const std::string& options, const TileShape& shape);

  // For a kernel whose options suit one size of group. Throws GroupRefused if that cannot be had.
  Kernel& get_exactly(std::string_view name, std::initializer_list<std::string_view> files,
                      const std::string& options, std::size_t group);
  // Lowered each time that the device refuses a convolution's tile.
  std::size_t tile_group_limit = SIZE_MAX;

  const Tuning& tuning() const { return tuning_; }
  // For a one-dimensional kernel.
  TileShape line(std::size_t most = 1024) const {
    return {{1, 1, std::min(tuning_.group, most)}, {1, 1, 1}};
  }

 private:
  Kernel build(std::string_view name, std::initializer_list<std::string_view> files,
               const std::string& options, TileShape shape);
  void dump(std::string_view name, const std::string& options, cl_program program) const;

  Queue& queue_;
  Tuning tuning_;
  Path dump_folder_;
  std::map<std::string, Kernel> kernels_;
};

struct Device {
  Queue queue;
  Kernels kernels;
};

}  // namespace darkfield::opencl
