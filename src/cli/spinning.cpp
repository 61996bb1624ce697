// GNU OpenMP's threads spin for milliseconds at each barrier. If another program occupies one of
// the cores, that makes a network of many short layers ten times slower. libgomp reads
// GOMP_SPINCOUNT before main starts, and has no call to set it, so this getenv interposes the C
// library's to supply a default.
#include <unistd.h>

#include <cstring>

namespace {

char* look_up(const char* name) {
  const std::size_t length = std::strlen(name);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (std::strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
      return *entry + length + 1;
  }
  return nullptr;
}

}  // namespace

extern "C" char* getenv(const char* name) noexcept {
  static char spins[] = "3000";  // about 0.1 ms
  char* value = look_up(name);
  const bool is_default = value == nullptr && std::strcmp(name, "GOMP_SPINCOUNT") == 0 &&
                          look_up("OMP_WAIT_POLICY") == nullptr;
  return is_default ? spins : value;
}
