// Preloaded into darkfield by the tests, to watch OpenCL calls and make them fail. It interposes
// every function that Darkfield or CLBlast imports.
//
//   CL_FAULTS_LOG=FILE     appends the name of each call that counts
//   CL_FAULTS_FROM=N       call N, counting from 1, and every later one fails
//   CL_FAULTS_AT=N         call N alone fails
//   CL_FAULTS_FIRST=NAME   the first call of this function fails, in whichever thread
//   CL_FAULTS_EVERY=1      every call counts, not only the main ones, and the log has NAME@SITE
//   CL_FAULTS_DISCRETE=1   the device reports no unified memory, like a discrete GPU
//   CL_FAULTS_SPOIL=TEXT   puts a syntax error before TEXT in the kernels' source
//   CL_FAULTS_GROUP=N      the compiler refuses work-groups of more than N
//   CL_FAULTS_BINARY=HOW   a program's binary is "empty", or asking for it gives an "error"
//   CL_FAULTS_PERCENT=N    makes every float that a blocking read returns N% too large
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <execinfo.h>

#include <array>
#include <cstring>
#include <span>

#include "preload/faults.hpp"

namespace {

constexpr cl_int kFailure = CL_OUT_OF_RESOURCES;

// The main calls are those whose failure always makes a run give up its device.
enum Kind { kMain, kOther };

// A hash of the innermost stack frames.
std::size_t call_site() {
  std::array<void*, 8> frames{};
  backtrace(frames.data(), frames.size());
  return std::hash<std::string_view>{}({reinterpret_cast<char*>(frames.data()), sizeof(frames)});
}

bool fails(Kind kind, const char* name) {
  if (setting("CL_FAULTS_EVERY") == 0) return kind == kMain && is_chosen("CL_FAULTS", name);
  const bool logs = std::getenv("CL_FAULTS_LOG") != nullptr;
  return is_chosen("CL_FAULTS", logs ? name + ("@" + std::to_string(call_site())) : "");
}

// Not RTLD_NEXT, which misses a loader that came with a library that Python opened.
void* find_real(const char* name) {
  static void* const loader = dlopen("libOpenCL.so.1", RTLD_LAZY);
  return dlsym(loader, name);
}

std::nullptr_t refuse(cl_int* status) {
  if (status != nullptr) *status = kFailure;
  return nullptr;
}

}  // namespace

#define REAL(name) (reinterpret_cast<decltype(name)*>(find_real(#name)))
#define CALL(kind, name, ...) (fails(kind, #name) ? kFailure : REAL(name)(__VA_ARGS__))
#define CREATE(kind, name, ...) \
  (fails(kind, #name) ? refuse(status) : REAL(name)(__VA_ARGS__, status))
// Makes the real call before it fails, since a lost device has nothing left running either.
#define FINISH(name, ...)                        \
  const cl_int status = REAL(name)(__VA_ARGS__); \
  return fails(kOther, #name) ? kFailure : status

#define RELEASE(name, Object)  \
  cl_int name(Object object) { \
    FINISH(name, object);      \
  }
#define QUERY(name, Object)                                                             \
  cl_int name(Object object, cl_uint what, size_t size, void* into, size_t* returned) { \
    return CALL(kOther, name, object, what, size, into, returned);                      \
  }
#define QUERY_OF_PAIR(name, Object, Other)                                       \
  cl_int name(Object object, Other other, cl_uint what, size_t size, void* into, \
              size_t* returned) {                                                \
    return CALL(kOther, name, object, other, what, size, into, returned);        \
  }

// For a process that runs many jobs.
extern "C" void cl_faults_count_again() {
  calls_so_far = 0;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
RELEASE(clReleaseContext, cl_context)
RELEASE(clReleaseCommandQueue, cl_command_queue)
RELEASE(clReleaseMemObject, cl_mem)
RELEASE(clReleaseProgram, cl_program)
RELEASE(clReleaseKernel, cl_kernel)
RELEASE(clReleaseEvent, cl_event)

QUERY(clGetPlatformInfo, cl_platform_id)
QUERY(clGetCommandQueueInfo, cl_command_queue)
QUERY(clGetMemObjectInfo, cl_mem)
QUERY(clGetKernelInfo, cl_kernel)
QUERY(clGetEventProfilingInfo, cl_event)
QUERY_OF_PAIR(clGetProgramBuildInfo, cl_program, cl_device_id)
QUERY_OF_PAIR(clGetKernelWorkGroupInfo, cl_kernel, cl_device_id)
QUERY_OF_PAIR(clGetKernelArgInfo, cl_kernel, cl_uint)

cl_int clGetPlatformIDs(cl_uint most, cl_platform_id* ids, cl_uint* count) {
  return CALL(kMain, clGetPlatformIDs, most, ids, count);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint most, cl_device_id* ids,
                      cl_uint* count) {
  return CALL(kOther, clGetDeviceIDs, platform, type, most, ids, count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void* into,
                       size_t* returned) {
  const cl_int status = CALL(kOther, clGetDeviceInfo, device, what, size, into, returned);
  if (what == CL_DEVICE_HOST_UNIFIED_MEMORY && setting("CL_FAULTS_DISCRETE") != 0)
    *static_cast<cl_bool*>(into) = CL_FALSE;
  return status;
}

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count,
                           const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* data,
                           cl_int* status) {
  return CREATE(kMain, clCreateContext, properties, count, devices, notify, data);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int* status) {
  return CREATE(kMain, clCreateCommandQueue, context, device, properties);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host,
                      cl_int* status) {
  return CREATE(kMain, clCreateBuffer, context, flags, size, host);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts,
                                     const size_t* lengths, cl_int* status) {
  std::string source = texts[0];
  const char* spoil = std::getenv("CL_FAULTS_SPOIL");
  const std::size_t at = spoil != nullptr ? source.find(spoil) : std::string::npos;
  if (at != std::string::npos) source.insert(at, "spoiled; ");
  if (const long most = setting("CL_FAULTS_GROUP")) {
    source += "\n#if GROUP > " + std::to_string(most) + "\n#error out of local memory\n#endif\n";
  }
  const char* changed = source.c_str();
  return CREATE(kMain, clCreateProgramWithSource, context, count,
                source != texts[0] ? &changed : texts, lengths);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id* devices,
                                     const size_t* lengths, const unsigned char** binaries,
                                     cl_int* statuses, cl_int* status) {
  return CREATE(kOther, clCreateProgramWithBinary, context, count, devices, lengths, binaries,
                statuses);
}

cl_int clGetProgramInfo(cl_program program, cl_program_info what, size_t size, void* into,
                        size_t* returned) {
  const char* how = std::getenv("CL_FAULTS_BINARY");
  if (how != nullptr && what == CL_PROGRAM_BINARY_SIZES) {
    if (std::string(how) == "error") return kFailure;
    *static_cast<size_t*>(into) = 0;
    return CL_SUCCESS;
  }
  return CALL(kOther, clGetProgramInfo, program, what, size, into, returned);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* data) {
  return CALL(kMain, clBuildProgram, program, count, devices, options, notify, data);
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* status) {
  return CREATE(kMain, clCreateKernel, program, name);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  return CALL(kOther, clSetKernelArg, kernel, index, size, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t* offset, const size_t* items, const size_t* group,
                              cl_uint waits, const cl_event* events, cl_event* event) {
  return CALL(kMain, clEnqueueNDRangeKernel, queue, kernel, dimensions, offset, items, group, waits,
              events, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void* from, cl_uint waits, const cl_event* events,
                            cl_event* event) {
  return CALL(kMain, clEnqueueWriteBuffer, queue, buffer, blocking, offset, size, from, waits,
              events, event);
}

// A failed read leaves garbage in the destination, as an interrupted transfer may.
cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void* into, cl_uint waits, const cl_event* events,
                           cl_event* event) {
  const cl_int status = CALL(kMain, clEnqueueReadBuffer, queue, buffer, blocking, offset, size,
                             into, waits, events, event);
  const long percent = setting("CL_FAULTS_PERCENT");
  if (status != CL_SUCCESS) {
    std::memset(into, 0x4B, size);
  } else if (blocking == CL_TRUE && percent != 0) {
    for (float& value : std::span(static_cast<float*>(into), size / sizeof(float))) {
      value *= 1 + static_cast<float>(percent) / 100;
    }
  }
  return status;
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, cl_uint waits, const cl_event* events,
                           cl_event* event) {
  return CALL(kOther, clEnqueueCopyBuffer, queue, from, to, from_offset, to_offset, size, waits,
              events, event);
}

void* clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                         cl_map_flags flags, size_t offset, size_t size, cl_uint waits,
                         const cl_event* events, cl_event* event, cl_int* status) {
  return CREATE(kOther, clEnqueueMapBuffer, queue, buffer, blocking, flags, offset, size, waits,
                events, event);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void* mapped, cl_uint waits,
                               const cl_event* events, cl_event* event) {
  return CALL(kOther, clEnqueueUnmapMemObject, queue, buffer, mapped, waits, events, event);
}

cl_int clFlush(cl_command_queue queue) {
  return CALL(kOther, clFlush, queue);
}

cl_int clFinish(cl_command_queue queue) {
  FINISH(clFinish, queue);
}

cl_int clWaitForEvents(cl_uint count, const cl_event* events) {
  FINISH(clWaitForEvents, count, events);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
