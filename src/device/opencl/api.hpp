// The OpenCL 1.2 C interface, with owning handles and errors as exceptions.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace darkfield::opencl {

// Throws a DeviceError that names the call and the status.
void check(cl_int status, std::string_view call);

template <auto kRelease>
struct Releaser {
  template <class T>
  void operator()(T* object) const {
    kRelease(object);
  }
};

template <class T, auto kRelease>
using Handle = std::unique_ptr<std::remove_pointer_t<T>, Releaser<kRelease>>;

using ContextHandle = Handle<cl_context, clReleaseContext>;
using QueueHandle = Handle<cl_command_queue, clReleaseCommandQueue>;
using MemoryHandle = Handle<cl_mem, clReleaseMemObject>;
using ProgramHandle = Handle<cl_program, clReleaseProgram>;
using KernelHandle = Handle<cl_kernel, clReleaseKernel>;
using EventHandle = Handle<cl_event, clReleaseEvent>;

// Calls a clCreate function, whose last parameter is the status.
template <class Owner, class Function, class... Args>
Owner create(std::string_view call, Function function, Args... args) {
  cl_int status = CL_SUCCESS;
  Owner made(function(args..., &status));
  check(status, call);
  return made;
}

// Calls a clGet...Info function; `args` are its parameters up to the name of the property.
template <class T, class Function, class... Args>
T query(Function function, Args... args) {
  constexpr std::string_view kCall = "a query of the OpenCL driver";
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    std::size_t size = 0;
    check(function(args..., 0, nullptr, &size), kCall);
    value.resize(size);
    check(function(args..., size, value.data(), nullptr), kCall);
    value.resize(std::char_traits<char>::length(value.c_str()));
  } else {
    check(function(args..., sizeof(T), &value, nullptr), kCall);
  }
  return value;
}

}  // namespace darkfield::opencl
