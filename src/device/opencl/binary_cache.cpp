// An entry is the binary's fingerprint, the whole key, and the binary. Drivers can crash on a
// damaged binary, so both are checked before one is used.
#include "device/opencl/driver_data.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/output_file.hpp"

namespace darkfield::opencl {
namespace {

std::optional<Path> entry_path(std::string_view key) {
  for (const auto& [variable, below] : {std::pair{"DARKFIELD_CACHE_DIR", ""},
                                        {"XDG_CACHE_HOME", "darkfield"},
                                        {"HOME", ".cache/darkfield"}}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && *folder != '\0') {
      return Path(folder) / below / (fingerprint(key) + ".bin");
    }
  }
  return std::nullopt;
}

}  // namespace

std::string fingerprint(std::string_view text) {
  return fmt::format("{:08x}", crc32_of(text));
}

std::optional<std::string> load_binary(std::string_view key) {
  const std::optional<Path> path = entry_path(key);
  if (!path) return std::nullopt;
  std::ostringstream contents;
  contents << std::ifstream(*path, std::ios::binary).rdbuf();
  const std::string entry = contents.str();
  const std::size_t digits = fingerprint("").size();
  if (entry.size() <= digits + key.size() || entry.compare(digits, key.size(), key) != 0) {
    return std::nullopt;
  }
  std::string binary = entry.substr(digits + key.size());
  if (!entry.starts_with(fingerprint(binary))) return std::nullopt;
  return binary;
}

void save_binary(std::string_view key, std::string_view binary) {
  const std::optional<Path> path = entry_path(key);
  if (!path) return;
  std::error_code ignored;
  std::filesystem::create_directories(path->parent_path(), ignored);
  try {
    OutputFile file(*path);
    file.write(fingerprint(binary));
    file.write(key);
    file.write(binary);
    file.commit();
  } catch (const Error&) {
    // A read-only or full cache costs the next run a build, and nothing more.
  }
}

}  // namespace darkfield::opencl
