#include "device/opencl/kernels.hpp"

#include <algorithm>

#include "base/embedded.hpp"
#include "base/output_file.hpp"
#include "device/opencl/driver_data.hpp"

namespace darkfield::opencl {
namespace {

// Halves the group's longest side until it has at most `most` work-items.
void shrink(TileShape& shape, std::size_t most) {
  while (volume(shape.group) > std::max<std::size_t>(most, 1)) {
    *std::ranges::max_element(shape.group) /= 2;
  }
}

std::string shape_options(const TileShape& shape, bool tiled) {
  const auto& [group, tile] = shape;
  if (!tiled) return fmt::format(" -DGROUP={}", volume(group));
  return fmt::format(" -DGROUP_X={} -DGROUP_Y={} -DGROUP_Z={} -DTILE_X={} -DTILE_Y={} -DTILE_Z={}",
                     group[0], group[1], group[2], tile[0], tile[1], tile[2]);
}

bool builds(cl_info& cl, std::string_view name, const std::string& source,
            const std::string& options) {
  try {
    get_program(cl, name, source, options);
    return true;
  } catch (const DeviceError&) {
    return false;
  }
}

}  // namespace

void Launch::operator()() const {
  for (BoundArray& bound : state_->arrays) {
    if (bound.allocations == bound.array->allocations()) continue;
    set_argument(state_->kernel.get(), bound.index, *bound.array);
    bound.allocations = bound.array->allocations();
  }
  state_->queue.launch(state_->kernel.get(), state_->name,
                       std::array{state_->groups * state_->group}, std::array{state_->group});
}

Kernels::Kernels(Queue& queue, const BackendSettings& settings)
    : queue_(queue), tuning_(settings.tuning), dump_folder_(settings.dump_folder) {}

Kernel& Kernels::get(std::string_view name, const Files& files, const std::string& options,
                     const TileShape& shape) {
  const std::string key = std::string(name) + options + std::to_string(volume(shape.group));
  const auto found = kernels_.find(key);
  if (found != kernels_.end()) return found->second;
  const Timed timed(queue_.profile(), Profile::Kind::setup, "build kernels");
  return kernels_.emplace(key, build(name, files, options, shape)).first->second;
}

Kernel& Kernels::get_exactly(std::string_view name, const Files& files, const std::string& options,
                             std::size_t group) {
  constexpr std::size_t kSmallest = 16;  // a failure at this size has some other cause
  try {
    Kernel& kernel = get(name, files, options, {{1, 1, group}, {1, 1, 1}});
    if (kernel.group() == group) return kernel;
  } catch (const DeviceError& error) {
    if (group <= kSmallest) throw;
    throw GroupRefused(error.what(), group);
  }
  throw GroupRefused(fmt::format("the device cannot run {} in groups of {}", name, group), group);
}

// A kernel's limits are known only once it is built, so it is rebuilt with a smaller work-group
// until it fits them.
Kernel Kernels::build(std::string_view name, const Files& files, const std::string& options,
                      TileShape shape) {
  cl_info& cl = queue_.cl();
  std::string source;
  for (const std::string_view file : files) {
    source += embedded_file(fmt::format("kernels/{}.cl", file)).value();
  }
  const bool tiled =
      std::ranges::any_of(files, [](std::string_view file) { return file.ends_with("/tile"); });
  shrink(shape, cl.description.max_group);
  const std::string vendor = is_nvidia(cl.description)
                                 ? fmt::format(" -DNVIDIA={}", cl.description.nvidia_generation)
                                 : "";
  const auto options_for = [&](const TileShape& tried) {
    return "-cl-std=CL1.2 -w" + vendor + options + shape_options(tried, tiled);
  };
  while (true) {
    const std::string all_options = options_for(shape);
    const std::size_t group = volume(shape.group);
    cl_program program = nullptr;
    try {
      program = get_program(cl, name, source, all_options);
    } catch (const DeviceError&) {
      // Compilers word a local-memory overflow differently, so probe with a work-group of one.
      if (group == 1 || !builds(cl, name, source, options_for({{1, 1, 1}, shape.tile}))) throw;
      shrink(shape, group / 2);
      continue;
    }
    KernelHandle kernel = create_kernel(program, name);
    const auto most = query<std::size_t>(clGetKernelWorkGroupInfo, kernel.get(), cl.device,
                                         CL_KERNEL_WORK_GROUP_SIZE);
    const auto local_bytes = query<cl_ulong>(clGetKernelWorkGroupInfo, kernel.get(), cl.device,
                                             CL_KERNEL_LOCAL_MEM_SIZE);
    const bool fits = group <= most && local_bytes <= cl.description.local_memory_bytes;
    if (group == 1 || fits || is_for_hopper(options)) {
      if (!dump_folder_.empty()) dump(name, all_options, program);
      return {queue_, program, name, std::move(kernel), shape};
    }
    shrink(shape, std::min(most, group / 2));
  }
}

void Kernels::dump(std::string_view name, const std::string& options, cl_program program) const {
  const bool ptx = is_nvidia(queue_.cl().description);
  std::string binary = program_binary(program);
  if (ptx) binary.resize(std::char_traits<char>::length(binary.c_str()));
  OutputFile file(dump_folder_ /
                  fmt::format("{}-{}.{}", name, fingerprint(options), ptx ? "ptx" : "bin"));
  file.write(binary);
  file.commit();
}

}  // namespace darkfield::opencl
