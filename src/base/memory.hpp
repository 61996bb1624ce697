// Large host arrays, and the check that they will fit before they are made.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>

namespace darkfield {

// In bytes, the least of: free memory plus swap, the cgroup's limit, and what RLIMIT_AS leaves.
std::size_t available_memory();

// Throws an Error that names `what` unless `bytes` fit. A double keeps sizes from overflowing.
void require_memory(double bytes, std::string_view what);

struct FreeAligned {
  void operator()(void* memory) const;
};

// Aligned to a cache line; large blocks ask for huge pages, which avoids most page faults.
std::unique_ptr<void, FreeAligned> allocate_aligned(std::size_t bytes);

// An array with uninitialised elements, so that allocating one touches no page.
template <class T>
class HostArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  HostArray() = default;
  explicit HostArray(std::size_t size) { reset(size); }

  // Changes the size and loses the contents. Allocates only to grow.
  void reset(std::size_t size) {
    if (size > capacity_ || !memory_) {
      memory_.reset();
      memory_ = allocate_aligned(size * sizeof(T));
      capacity_ = size;
    }
    size_ = size;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return static_cast<T*>(memory_.get()); }
  const T* data() const { return static_cast<const T*>(memory_.get()); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](std::size_t i) { return data()[i]; }
  const T& operator[](std::size_t i) const { return data()[i]; }

 private:
  std::unique_ptr<void, FreeAligned> memory_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

// `from` is a row-major matrix of `rows` rows.
void transpose(std::span<const float> from, std::size_t rows, std::span<float> to);

// NaN if there is one, and 0 for no values.
float largest_magnitude(std::span<const float> values);

// A memcpy shared among all threads.
void parallel_copy(void* to, const void* from, std::size_t bytes);

}  // namespace darkfield
