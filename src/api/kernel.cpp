// df_kernel: building and launching user-defined OpenCL kernels.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <list>

#include "api/queue.hpp"

using namespace darkfield;
using api::guarded;
using api::required;

struct df_kernel {
  std::shared_ptr<api::Device> device;
  std::string name;
  std::unique_ptr<UserKernel> built;
};

namespace {

void make_kernel(df_queue* queue, const std::string& source, const char* function,
                 const char* options, df_kernel** kernel) {
  df_kernel*& made = required(kernel, "kernel") = nullptr;
  const std::shared_ptr<api::Device>& device = required(queue, "queue").device;
  const std::string name = &required(function, "function");
  const std::lock_guard lock(device->mutex);
  device->trace("build " + name);
  made = new df_kernel{
      device, name,
      compile_kernel(*device->backend, source, name, options != nullptr ? options : "")};
}

// `copies` receives the device copy of each argument in host memory.
KernelArgument bind_argument(const df_kernel& kernel, const df_argument& given,
                             std::list<df_array>& copies) {
  using Kind = KernelArgument::Kind;
  switch (given.role) {
    case DF_SCALAR:
      return {Kind::scalar, api::element_type(given.type),
              &required(static_cast<const char*>(given.data), "a scalar")};
    case DF_LOCAL:
      return {.kind = Kind::local, .type = api::element_type(given.type), .count = given.count};
    case DF_ARRAY: {
      const df_array& array = required(static_cast<const df_array*>(given.data), "an array");
      if (array.device != kernel.device)
        fail<UsageError>("the kernel {} was given an array of another queue", kernel.name);
      return {.kind = Kind::array,
              .type = api::element_type(array.type),
              .buffer = &array.storage.buffer()};
    }
    case DF_IN:
    case DF_OUT:
    case DF_IN_OUT:
      const df_array& copy = copies.emplace_back(kernel.device, given.type, given.count);
      if (given.role != DF_OUT) copy.write(given.data);
      return {.kind = Kind::array,
              .type = api::element_type(given.type),
              .buffer = &copy.storage.buffer(),
              .is_output = given.role != DF_IN};
  }
  fail<UsageError>("{} is no df_role", static_cast<int>(given.role));
}

}  // namespace

df_status df_kernel_from_source(df_queue* queue, const char* source, const char* function,
                                const char* options, df_kernel** kernel) {
  return guarded([&] {
    make_kernel(queue, marked_source("source", &required(source, "source")), function, options,
                kernel);
  });
}

df_status df_kernel_from_files(df_queue* queue, const char* const* files, const char* function,
                               const char* options, df_kernel** kernel) {
  return guarded([&] {
    const std::vector<std::string> names = api::strings(files);
    if (names.empty()) fail<UsageError>("a kernel needs at least one file");
    const std::vector<Path> paths(names.begin(), names.end());
    const std::string all_options = (options != nullptr ? options : "") + include_options(paths);
    make_kernel(queue, read_kernel_files(paths), function, all_options.c_str(), kernel);
  });
}

void df_kernel_free(df_kernel* kernel) {
  delete kernel;
}

df_status df_kernel_launch(df_kernel* kernel, const df_argument* arguments, size_t count,
                           int dimensions, const size_t* global, const size_t* local) {
  return guarded([&] {
    const df_kernel& k = required(kernel, "kernel");
    if (dimensions < 1 || dimensions > 3)
      fail<UsageError>("the kernel {}: a launch has 1 to 3 dimensions, not {}", k.name, dimensions);
    const std::span<const std::size_t> items(&required(global, "global"), dimensions),
        group(local, local != nullptr ? dimensions : 0);
    const std::span<const df_argument> given(
        count > 0 ? &required(arguments, "arguments") : nullptr, count);
    const std::lock_guard lock(k.device->mutex);
    std::list<df_array> copies;
    std::vector<KernelArgument> bound;
    bound.reserve(count);
    for (const df_argument& argument : given) bound.push_back(bind_argument(k, argument, copies));
    k.device->trace(fmt::format("launch {} over {}{}{}", k.name, fmt::join(items, " x "),
                                group.empty() ? "" : " in groups of ", fmt::join(group, " x ")));
    k.built->bind(bound, {items.begin(), items.end()}, {group.begin(), group.end()})();
    auto copy = copies.begin();
    for (const df_argument& argument : given) {
      if (argument.role == DF_OUT || argument.role == DF_IN_OUT) copy->read(argument.data);
      if (argument.role >= DF_IN && argument.role <= DF_IN_OUT) ++copy;
    }
  });
}
