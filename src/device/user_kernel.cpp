#include "device/user_kernel.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>

#include "base/text.hpp"

namespace darkfield {
namespace {

// Drivers split their options at blanks, and differ in how they parse quotes. So a folder with any
// unusual character is passed as /proc/self/fd/N, which stays open as kernels are built lazily.
std::string plain_folder_name(const std::string& folder) {
  const auto is_plain = [](char c) {
    return is_letter(c) || is_digit(c) || c == '/' || c == '.' || c == '_' || c == '-';
  };
  if (std::ranges::all_of(folder, is_plain)) return folder;
  static std::mutex mutex;
  static std::map<std::pair<dev_t, ino_t>, int> opened;
  const std::lock_guard lock(mutex);
  struct stat status {};
  if (stat(folder.c_str(), &status) != 0) return ".";  // reading the file gives the reason
  const std::pair identity{status.st_dev, status.st_ino};
  if (!opened.contains(identity)) {
    const int descriptor = open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) fail("{}: cannot open: {}", folder, std::strerror(errno));
    opened[identity] = descriptor;
  }
  return fmt::format("/proc/self/fd/{}", opened[identity]);
}

}  // namespace

std::string marked_source(std::string origin, std::string_view text) {
  // Two question marks could start a trigraph.
  origin = printable(origin);
  std::ranges::replace_if(
      origin, [](char c) { return c == '"' || c == '\\' || c == '?'; }, '_');
  return fmt::format("#line 1 \"{}\"\n{}\n", origin, text);
}

std::string include_options(std::span<const Path> files) {
  std::string options;
  for (const Path& file : files)
    options += " -I" + plain_folder_name(std::filesystem::absolute(file).parent_path());
  return options;
}

std::string read_kernel_files(std::span<const Path> files) {
  std::string source;
  for (const Path& file : files) source += marked_source(file.string(), read_text(file));
  return source;
}

std::size_t KernelArgument::bytes_of(Type type) {
  return std::array<std::size_t, 5>{4, 8, 4, 1, 8}.at(static_cast<std::size_t>(type));
}

std::string_view KernelArgument::name_of(Type type) {
  return std::array{"float", "double", "int", "bool", "long"}.at(static_cast<std::size_t>(type));
}

std::unique_ptr<UserKernel> compile_kernel(Backend& backend, const std::string& source,
                                           const std::string& function,
                                           const std::string& options) {
  if constexpr (kWithOpenCl) {
    if (opencl::Device* device = backend.opencl())
      return UserKernel::on_opencl(*device, source, function, options);
  }
  fail(
      "the kernel {} needs an OpenCL device, not the native CPU; 'darkfield devices' lists them, "
      "and PoCL (Debian's pocl-opencl-icd) makes one of any processor",
      quote(function));
}

}  // namespace darkfield
