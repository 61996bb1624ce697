#include "base/earlier_files.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>

namespace darkfield {
namespace {

constexpr const char* kOutputAttribute = "user.darkfield.written";

std::string size_and_time(const Path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return "absent";
  return fmt::format("{} {}.{:09}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

void rename_file(const Path& from, const Path& to) {
  std::error_code error;
  std::filesystem::rename(from, to, error);
  if (error) fail("{}: cannot rename it: {}", from.string(), error.message());
}

}  // namespace

void mark_as_own_output(const Path& path) {
  const std::string record = size_and_time(path);
  setxattr(path.c_str(), kOutputAttribute, record.data(), record.size(), 0);
}

bool is_own_output(const Path& path) {
  std::string record(64, '\0');
  const ssize_t size = getxattr(path.c_str(), kOutputAttribute, record.data(), record.size());
  return size > 0 && record.substr(0, size) == size_and_time(path);
}

Path set_aside(const Path& path) {
  if (!path_exists(path)) return {};
  Path old = path.native() + ".old", free = old;
  for (int number = 1; path_exists(free); ++number)
    free = fmt::format("{}.{}", old.native(), number);
  if (free != old) rename_file(old, free);
  rename_file(path, old);
  return old;
}

}  // namespace darkfield
