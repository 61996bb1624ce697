// Preloaded to make PoCL's devices pose as other vendors'. Device N, from 0, answers with the value
// of CL_POSE_N_KEY where that is set; the keys are in `kTexts` and `kNumbers`, and:
//
//   PLATFORM, PLATFORM_VENDOR   a PLATFORM unlike the previous device's starts a new platform
//   BUS                         the PCI bus, in the form of each extension that reports it
//
//   CL_POSE_RECORD=FOLDER   each program's source and options go to NUMBER.cl and NUMBER.options
//   CL_POSE_NO_BUILD=1      every build fails after that
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <map>
#include <string>
#include <utility>
#include <vector>

#define REAL(name) (reinterpret_cast<decltype(name)*>(dlsym(RTLD_NEXT, #name)))

namespace {

const std::map<cl_device_info, const char*> kTexts{{CL_DEVICE_NAME, "NAME"},
                                                   {CL_DEVICE_VENDOR, "VENDOR"},
                                                   {CL_DEVICE_VERSION, "VERSION"},
                                                   {CL_DEVICE_OPENCL_C_VERSION, "LANGUAGE"},
                                                   {CL_DEVICE_EXTENSIONS, "EXTENSIONS"},
                                                   {CL_DEVICE_PROFILE, "PROFILE"},
                                                   {0x4038, "BOARD"}};
// The key and the size in bytes of each numeric property.
const std::map<cl_device_info, std::pair<const char*, std::size_t>> kNumbers{
    {CL_DEVICE_TYPE, {"TYPE", 8}},
    {CL_DEVICE_VENDOR_ID, {"VENDOR_ID", 4}},
    {CL_DEVICE_MAX_COMPUTE_UNITS, {"UNITS", 4}},
    {CL_DEVICE_AVAILABLE, {"AVAILABLE", 4}},
    {CL_DEVICE_COMPILER_AVAILABLE, {"COMPILER", 4}},
    {CL_DEVICE_LOCAL_MEM_SIZE, {"LOCAL_BYTES", 8}},
    {CL_DEVICE_MAX_WORK_GROUP_SIZE, {"GROUP", 8}},
    {0x4000, {"GENERATION", 4}},
    {0x4008, {"BUS", 4}}};

const char* pose(std::size_t device, const char* key) {
  return std::getenv(("CL_POSE_" + std::to_string(device) + "_" + key).c_str());
}

struct Platform {
  std::size_t first, count;  // of devices
};

struct Machine {
  Machine() {
    cl_uint count = 0;
    REAL(clGetPlatformIDs)(1, &real, nullptr);
    REAL(clGetDeviceIDs)(real, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
    devices.resize(count);
    REAL(clGetDeviceIDs)(real, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr);
    std::string last;
    for (std::size_t i = 0; i < count; ++i) {
      const char* name = pose(i, "PLATFORM");
      if (name == nullptr) name = "";
      if (i == 0 || last != name) platforms.push_back({i, 0});
      ++platforms.back().count;
      last = name;
    }
  }

  cl_platform_id real = nullptr;
  std::vector<cl_device_id> devices;
  std::vector<Platform> platforms;
};

Machine& machine() {
  static Machine found;
  return found;
}

cl_int answer(const void* value, std::size_t bytes, std::size_t capacity, void* into,
              std::size_t* returned) {
  if (into != nullptr && capacity < bytes) return CL_INVALID_VALUE;
  if (into != nullptr) std::memcpy(into, value, bytes);
  if (returned != nullptr) *returned = bytes;
  return CL_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cl_int clGetPlatformIDs(cl_uint most, cl_platform_id* ids, cl_uint* count) {
  std::vector<Platform>& platforms = machine().platforms;
  for (std::size_t i = 0; i < std::min<std::size_t>(most, platforms.size()); ++i)
    ids[i] = reinterpret_cast<cl_platform_id>(&platforms[i]);
  if (count != nullptr) *count = platforms.size();
  return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t size, void* into,
                         size_t* returned) {
  if (platform != machine().real && (what == CL_PLATFORM_NAME || what == CL_PLATFORM_VENDOR)) {
    if (const char* text = pose(reinterpret_cast<Platform*>(platform)->first,
                                what == CL_PLATFORM_NAME ? "PLATFORM" : "PLATFORM_VENDOR"))
      return answer(text, std::strlen(text) + 1, size, into, returned);
  }
  return REAL(clGetPlatformInfo)(machine().real, what, size, into, returned);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type /*type*/, cl_uint most,
                      cl_device_id* ids, cl_uint* count) {
  const Platform& own = *reinterpret_cast<Platform*>(platform);
  std::copy_n(&machine().devices[own.first], std::min<std::size_t>(most, own.count), ids);
  if (count != nullptr) *count = own.count;
  return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void* into,
                       size_t* returned) {
  const std::size_t index =
      std::ranges::find(machine().devices, device) - machine().devices.begin();
  if (const auto key = kTexts.find(what); key != kTexts.end()) {
    if (const char* text = pose(index, key->second))
      return answer(text, std::strlen(text) + 1, size, into, returned);
  }
  if (const auto key = kNumbers.find(what); key != kNumbers.end()) {
    if (const char* text = pose(index, key->second.first)) {
      const cl_ulong number = std::stoul(text);
      return answer(&number, key->second.second, size, into, returned);
    }
  }
  if (const char* bus = pose(index, "BUS"); bus != nullptr && (what == 0x410F || what == 0x4037)) {
    std::array<cl_uchar, 24> address{};
    address[what == 0x410F ? 4 : 21] = std::stoi(bus);
    return answer(address.data(), what == 0x410F ? 16 : 24, size, into, returned);
  }
  return REAL(clGetDeviceInfo)(device, what, size, into, returned);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* data) {
  if (const char* folder = std::getenv("CL_POSE_RECORD")) {
    std::size_t size = 0;
    REAL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, 0, nullptr, &size);
    std::vector<char> source(size + 1);
    REAL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, size, source.data(), nullptr);
    const std::size_t number = std::hash<std::string>{}(std::string(options) + source.data());
    const std::string stem = folder + ("/" + std::to_string(number));
    std::ofstream(stem + ".cl") << source.data();
    std::ofstream(stem + ".options") << options;
  }
  if (std::getenv("CL_POSE_NO_BUILD") != nullptr) return CL_OUT_OF_RESOURCES;
  return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
