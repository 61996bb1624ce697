// A kernel from a user's OpenCL source, without any of OpenCL's own interface.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/input_file.hpp"
#include "device/backend.hpp"

namespace darkfield {

// `text` after a #line directive that makes the compiler's messages name `origin`.
std::string marked_source(std::string origin, std::string_view text);
std::string read_kernel_files(std::span<const Path> files);
// The -I options that let `files` include their neighbours, whatever their folders are called.
std::string include_options(std::span<const Path> files);

struct KernelArgument {
  enum class Kind { scalar, array, local };
  enum class Type { float32, float64, int32, boolean, int64 };

  Kind kind;
  Type type;
  const void* value = nullptr;     // of a scalar
  const Buffer* buffer = nullptr;  // of an array
  std::size_t count = 0;           // of local values
  bool is_output = false;

  static std::size_t bytes_of(Type type);
  static std::string_view name_of(Type type);
};

class UserKernel {
 public:
  static std::unique_ptr<UserKernel> on_opencl(opencl::Device& device, const std::string& source,
                                               const std::string& function,
                                               const std::string& options);
  virtual ~UserKernel() = default;
  // Returns the launch, which the kernel and the buffers must outlive. Arguments or sizes that do
  // not suit the kernel are an Error. `local` may be empty.
  virtual std::function<void()> bind(std::span<const KernelArgument> arguments,
                                     std::vector<std::size_t> global,
                                     std::vector<std::size_t> local) = 0;
};

// Throws an Error on the native CPU, or with the compiler's log if the source does not build.
std::unique_ptr<UserKernel> compile_kernel(Backend& backend, const std::string& source,
                                           const std::string& function, const std::string& options);

}  // namespace darkfield
