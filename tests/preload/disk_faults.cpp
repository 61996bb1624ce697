// Preloaded into darkfield by the tests, to make the calls that write files fail.
//
//   DISK_FAULTS_IN=FOLDER    only calls on files below this absolute path count
//   DISK_FAULTS_LOG=FILE     appends the name of each call
//   DISK_FAULTS_FROM=N       call N, counting from 1, and every later one fails
//   DISK_FAULTS_AT=N         call N alone fails
//   DISK_FAULTS_ERRNO=N      with this error, and not ENOSPC
//   DISK_FAULTS_SIGNALS=A,B  these signals arrive just before the call, which then does not fail
#undef _FORTIFY_SOURCE  // which would define open
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <filesystem>
#include <sstream>

#include "preload/faults.hpp"

namespace {

namespace fs = std::filesystem;

// Empty unless it is open for writing.
fs::path path_of(int descriptor) {
  if ((fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) return {};
  std::error_code ignored;
  return fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

bool fails(const char* name, const fs::path& path) {
  const char* folder = std::getenv("DISK_FAULTS_IN");
  if (folder == nullptr || path.empty() || !fs::absolute(path).string().starts_with(folder))
    return false;
  if (!is_chosen("DISK_FAULTS", name)) return false;
  const char* signals = std::getenv("DISK_FAULTS_SIGNALS");
  if (signals == nullptr) return true;
  std::istringstream list(signals);
  for (std::string number; std::getline(list, number, ',');) std::raise(std::stoi(number));
  return false;
}

int failure() {
  const long chosen = setting("DISK_FAULTS_ERRNO");
  errno = chosen != 0 ? static_cast<int>(chosen) : ENOSPC;
  return -1;
}

}  // namespace

#define REAL(name) (reinterpret_cast<decltype(name)*>(dlsym(RTLD_NEXT, #name)))
#define CALL(name, path, ...) return fails(#name, path) ? failure() : REAL(name)(__VA_ARGS__)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  CALL(open, has_mode ? path : "", path, flags, mode);
}

ssize_t write(int descriptor, const void* from, size_t size) {
  CALL(write, path_of(descriptor), descriptor, from, size);
}

// HDF5 writes with these two.
ssize_t pwrite(int descriptor, const void* from, size_t size, off_t offset) {
  CALL(pwrite, path_of(descriptor), descriptor, from, size, offset);
}

int ftruncate(int descriptor, off_t size) noexcept {
  CALL(ftruncate, path_of(descriptor), descriptor, size);
}

int fsync(int descriptor) {
  CALL(fsync, path_of(descriptor), descriptor);
}

// As on Linux, the descriptor is closed even so.
int close(int descriptor) {
  const bool failed = fails("close", path_of(descriptor));
  const int status = REAL(close)(descriptor);
  return failed ? failure() : status;
}

int rename(const char* from, const char* to) noexcept {
  CALL(rename, to, from, to);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
