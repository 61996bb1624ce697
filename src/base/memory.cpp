#include "base/memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>
#include <new>
#include <string>

#include "base/error.hpp"
#include "base/geometry.hpp"
#include "base/readable.hpp"
#include "base/threads.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

std::size_t free_on_machine() {
  std::ifstream file("/proc/meminfo");
  std::size_t total = 0, kibibytes = 0;
  for (std::string key, rest; file >> key >> kibibytes && std::getline(file, rest);) {
    if (key == "MemAvailable:" || key == "SwapFree:") total += kibibytes * 1024;
  }
  return total > 0 ? total : kUnlimited;
}

// The tightest memory.max from this process's control group up to the root.
std::size_t control_group_limit() {
  std::ifstream groups("/proc/self/cgroup");
  std::string path;
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with("0::")) path = line.substr(3);
  }
  std::size_t least = kUnlimited;
  while (true) {
    std::size_t limit = 0;
    if (std::ifstream("/sys/fs/cgroup" + path + "/memory.max") >> limit) {
      least = std::min(least, limit);
    }
    const std::size_t slash = path.rfind('/');
    if (slash == std::string::npos) return least;
    path.resize(slash);
  }
}

std::size_t address_space_left() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return kUnlimited;
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const std::size_t used = pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return limit.rlim_cur > used ? limit.rlim_cur - used : 0;
}

}  // namespace

std::size_t available_memory() {
  return std::min({free_on_machine(), control_group_limit(), address_space_left()});
}

void require_memory(double bytes, std::string_view what) {
  const auto available = static_cast<double>(available_memory());
  if (bytes > available) {
    fail("{} needs {} of memory, and {} is available", what, readable_bytes(bytes),
         readable_bytes(available));
  }
}

void FreeAligned::operator()(void* memory) const {
  std::free(memory);
}

std::unique_ptr<void, FreeAligned> allocate_aligned(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const bool large = bytes >= 2 * kHugePage;
  const std::size_t alignment = large ? kHugePage : 64;
  const std::size_t padded = round_up(std::max<std::size_t>(bytes, 1), alignment);
  void* memory = std::aligned_alloc(alignment, padded);
  if (memory == nullptr) throw std::bad_alloc();
  if (large) madvise(memory, padded, MADV_HUGEPAGE);
  return std::unique_ptr<void, FreeAligned>(memory);
}

void transpose(std::span<const float> from, std::size_t rows, std::span<float> to) {
  const std::size_t columns = from.size() / rows;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column)
      to[column * rows + row] = from[row * columns + column];
  }
}

// Without their signs, the bits of floats are in the order of their sizes, with NaN last.
float largest_magnitude(std::span<const float> values) {
  std::int32_t most = 0;
#pragma omp simd reduction(max : most)
  for (std::size_t i = 0; i < values.size(); ++i)  // NOLINT(modernize-loop-convert)
    most = std::max(most, std::bit_cast<std::int32_t>(values[i]) & INT32_MAX);
  return std::bit_cast<float>(most);
}

void parallel_copy(void* to, const void* from, std::size_t bytes) {
  const std::size_t length =
      std::clamp<std::size_t>(ceil_div(bytes, thread_count()), 64 << 10, 256 << 10);
  parallel_for(ceil_div(bytes, length), [&](std::size_t piece) {
    const std::size_t at = piece * length;
    std::memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at,
                std::min(length, bytes - at));
  });
}

}  // namespace darkfield
