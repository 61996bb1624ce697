// Preloaded to make every OpenCL device one without doubles: it does not list the extension, and
// a kernel that names the type does not build.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstring>
#include <string>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void* into,
                       size_t* returned) {
  auto* real = reinterpret_cast<decltype(clGetDeviceInfo)*>(dlsym(RTLD_NEXT, "clGetDeviceInfo"));
  const cl_int status = real(device, what, size, into, returned);
  if (status != CL_SUCCESS || into == nullptr || what != CL_DEVICE_EXTENSIONS) return status;
  while (char* found = std::strstr(static_cast<char*>(into), "fp64")) *found = '_';
  return status;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts,
                                     const size_t* lengths, cl_int* status) {
  std::string source;
  for (const char* width : {"", "2", "3", "4", "8", "16"})
    source += std::string("#define double") + width + " this_device_has_no_doubles\n";
  for (cl_uint i = 0; i < count; ++i)
    source.append(texts[i],
                  lengths != nullptr && lengths[i] > 0 ? lengths[i] : std::strlen(texts[i]));
  const char* text = source.c_str();
  return reinterpret_cast<decltype(clCreateProgramWithSource)*>(
      dlsym(RTLD_NEXT, "clCreateProgramWithSource"))(context, 1, &text, nullptr, status);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
