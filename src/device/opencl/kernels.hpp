// A backend's kernel objects, built on first use from the embedded files of kernels/.
#pragma once

#include <concepts>
#include <map>
#include <string>
#include <vector>

#include "device/opencl/program.hpp"
#include "device/opencl/queue.hpp"

namespace darkfield::opencl {

// Buffers hold under 2^31 elements, so every count fits.
inline cl_uint narrow(std::size_t count) {
  return static_cast<cl_uint>(count);
}

inline KernelHandle create_kernel(cl_program program, std::string_view name) {
  return create<KernelHandle>("clCreateKernel", clCreateKernel, program, std::string(name).c_str());
}

template <class T>
void set_argument(cl_kernel kernel, cl_uint index, const T& value) {
  if constexpr (std::is_base_of_v<AnyArray, T>) {
    set_argument(kernel, index, memory_of(value.buffer()));
  } else {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_same_v<T, std::size_t>);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a cl_mem is a pointer, passed by value.
    check(clSetKernelArg(kernel, index, sizeof(T), &value), "clSetKernelArg");
  }
}

// A private cl_kernel with its arguments bound once. Calling it enqueues the kernel, and rebinds
// only the arrays that were reallocated. Copies share the cl_kernel and its bindings.
class Launch {
 public:
  Launch(Queue& queue, cl_program program, std::string_view name, std::size_t groups,
         std::size_t group)
      : state_(std::make_shared<State>(
            State{queue, create_kernel(program, name), name, groups, group})) {}

  // An array must outlive the launch, unless it comes in a shared_ptr.
  template <class T>
  void set(cl_uint index, const T& value) const {
    if constexpr (std::is_base_of_v<AnyArray, T>) {
      state_->arrays.push_back({index, &value, nullptr});
    } else {
      set_argument(state_->kernel.get(), index, value);
    }
  }
  template <class T>
  void set(cl_uint index, const std::shared_ptr<Array<T>>& array) const {
    state_->arrays.push_back({index, array.get(), array});
  }
  // Null, for an array that the kernel will not touch, makes a launch cheaper.
  template <std::derived_from<AnyArray> T>
  void set(cl_uint index, T* array) const {
    if (array != nullptr) return set(index, *array);
    set_argument(state_->kernel.get(), index, cl_mem{});
  }
  void operator()() const;

 private:
  struct BoundArray {
    cl_uint index;
    const AnyArray* array;
    std::shared_ptr<const void> owner;
    std::size_t allocations = 0;  // of the array, when its argument was set
  };
  struct State {
    Queue& queue;
    KernelHandle kernel;
    std::string_view name;
    std::size_t groups, group;
    std::vector<BoundArray> arrays = {};
  };
  std::shared_ptr<State> state_;
};

// A built kernel. Array arguments are passed as cl_mem, and all others by value.
class Kernel {
 public:
  Kernel(Queue& queue, cl_program program, std::string_view name, KernelHandle handle,
         const TileShape& shape)
      : queue_(queue), program_(program), name_(name), handle_(std::move(handle)), shape_(shape) {}

  // The shape that it was built with, which is the one asked for if the device allows that.
  const TileShape& shape() const { return shape_; }
  std::size_t group() const { return volume(shape_.group); }
  // For callers that set the arguments themselves, and then launch with none.
  cl_kernel handle() const { return handle_.get(); }

  // For arguments that change from one launch to the next.
  template <class... Args>
  void launch_groups(std::size_t groups, const Args&... args) {
    [[maybe_unused]] cl_uint index = 0;
    (set_argument(handle_.get(), index++, args), ...);
    queue_.launch(handle_.get(), name_, std::array{groups * group()}, std::array{group()});
  }
  template <class... Args>
  void launch_items(std::size_t items, const Args&... args) {
    launch_groups(ceil_div(items, group()), args...);
  }

  // For arguments that stay the same across launches.
  template <class... Args>
  Launch bind_groups(std::size_t groups, const Args&... args) const {
    Launch launch(queue_, program_, name_, groups, group());
    cl_uint index = 0;
    (launch.set(index++, args), ...);
    return launch;
  }
  template <class... Args>
  Launch bind_items(std::size_t items, const Args&... args) const {
    return bind_groups(ceil_div(items, group()), args...);
  }

 private:
  Queue& queue_;
  cl_program program_;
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
  using Files = std::vector<std::string_view>;

  Kernels(Queue& queue, const BackendSettings& settings);

  // `files`, named without "kernels/" and ".cl", are concatenated. If one is called tile, `shape`
  // defines the macros GROUP_X to TILE_Z; otherwise GROUP. `name` must be a string literal.
  Kernel& get(std::string_view name, const Files& files, const std::string& options,
              const TileShape& shape);

  // For a kernel whose options fix the work-group size. Throws GroupRefused if it cannot run so.
  Kernel& get_exactly(std::string_view name, const Files& files, const std::string& options,
                      std::size_t group);

  const Tuning& tuning() const { return tuning_; }
  // The tuned work-group of a one-dimensional kernel, capped at `most` work-items.
  TileShape line(std::size_t most = 1024) const {
    return {{1, 1, std::min(tuning_.group, most)}, {1, 1, 1}};
  }

 private:
  Kernel build(std::string_view name, const Files& files, const std::string& options,
               TileShape shape);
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
