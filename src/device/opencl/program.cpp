#include "device/opencl/program.hpp"

#include "base/text.hpp"
#include "device/opencl/driver_data.hpp"
#include "device/opencl/kept_signals.hpp"

namespace darkfield::opencl {
namespace {

cl_int build(const cl_info& cl, const ProgramHandle& program, const std::string& options) {
  const KeptSignals signals;
  return clBuildProgram(program.get(), 1, &cl.device, options.c_str(), nullptr, nullptr);
}

// Null if the driver rejects the binary.
ProgramHandle from_binary(const cl_info& cl, const std::string& binary,
                          const std::string& options) {
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  ProgramHandle program(
      clCreateProgramWithBinary(cl.context.get(), 1, &cl.device, &size, &bytes, nullptr, nullptr));
  if (program && build(cl, program, options) != CL_SUCCESS) program.reset();
  return program;
}

std::string for_hopper(std::string ptx) {
  constexpr std::string_view kMarker = "//sm_90a ", kTarget = ".target sm_90";
  for (std::size_t at = 0; (at = ptx.find(kMarker, at)) != std::string::npos;)
    ptx.replace(at, kMarker.size(), kMarker.size(), ' ');
  if (const std::size_t at = ptx.find(kTarget); at != std::string::npos)
    ptx.insert(at + kTarget.size(), "a");
  return ptx;
}

// NVIDIA's driver compiles source for sm_90, which lacks wgmma, but its binaries are PTX text and
// it loads them for any target. This is undocumented, so a caller checks the results, and falls
// back.
ProgramHandle retargeted(const cl_info& cl, std::string_view name, cl_program program,
                         const std::string& options) {
  ProgramHandle edited = from_binary(cl, for_hopper(program_binary(program)), options);
  if (!edited) fail<BuildRefused>("the kernel {} did not build for sm_90a", name);
  return edited;
}

void cache(std::string_view key, cl_program program) {
  try {
    const std::string binary = program_binary(program);
    if (!binary.empty()) save_binary(key, binary);
  } catch (const DeviceError&) {
    // A driver that will not export the binary costs the next run a build, and nothing more.
  }
}

}  // namespace

ProgramHandle build_program(const cl_info& cl, std::string_view name, const std::string& source,
                            const std::string& options) {
  const char* text = source.c_str();
  auto program = create<ProgramHandle>("clCreateProgramWithSource", clCreateProgramWithSource,
                                       cl.context.get(), 1, &text, nullptr);
  const cl_int status = build(cl, program, options);
  if (status == CL_INVALID_BUILD_OPTIONS)
    fail<BuildRefused>("the kernel {} did not build with the options {}", name, quote(options));
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    const auto log =
        query<std::string>(clGetProgramBuildInfo, program.get(), cl.device, CL_PROGRAM_BUILD_LOG);
    fail<BuildRefused>("the kernel {} did not build with options {}\n{}", name, options,
                       trim(with_origins(log, source)));
  }
  check(status, "clBuildProgram");
  return program;
}

std::string program_binary(cl_program program) {
  std::string binary(query<std::size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), '\0');
  if (binary.empty()) return binary;
  char* into = binary.data();
  check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(into), &into, nullptr),
        "clGetProgramInfo");
  return binary;
}

cl_program get_program(cl_info& cl, std::string_view name, const std::string& source,
                       const std::string& options) {
  const DeviceDescription& d = cl.description;
  const std::string key = fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}", d.platform, d.platform_version,
                                      d.name, d.version, d.driver, options, source);
  const std::lock_guard lock(cl.programs_mutex);
  ProgramHandle& program = cl.programs[key];
  if (program) return program.get();
  if (const auto binary = load_binary(key)) program = from_binary(cl, *binary, options);
  if (!program) {
    ProgramHandle built = build_program(cl, name, source, options);
    program =
        is_for_hopper(options) ? retargeted(cl, name, built.get(), options) : std::move(built);
    cache(key, program.get());
  }
  return program.get();
}

}  // namespace darkfield::opencl
