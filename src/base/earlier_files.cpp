#include "base/earlier_files.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>

#include <fstream>

namespace darkfield {
namespace {

constexpr const char* kOutputAttribute = "user.darkfield.written";

std::string size_and_time(const Path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return "absent";
  return fmt::format("{} {}.{:09}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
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

void rename_file(const Path& from, const Path& to) {
  std::error_code error;
  std::filesystem::rename(from, to, error);
  if (error) fail("{}: cannot rename it: {}", from.string(), error.message());
}

Path free_old_name(const Path& path) {
  for (int number = 1;; ++number) {
    Path old =
        Path(path).replace_extension(fmt::format(".old{}{}", number, path.extension().native()));
    if (!path_exists(old)) return old;
  }
}

bool have_same_bytes(const Path& a, const Path& b) {
  using Bytes = std::istreambuf_iterator<char>;
  std::ifstream first(a, std::ios::binary), second(b, std::ios::binary);
  return first && second && std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

}  // namespace darkfield
