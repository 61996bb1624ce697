// Memory that belongs to a backend.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>

namespace darkfield {

// Reads and writes are ordered after all work enqueued so far. The caller's memory is free for
// reuse on return, though a write may still be in flight to the device.
class Buffer {
 public:
  virtual ~Buffer() = default;
  virtual std::size_t bytes() const = 0;
  virtual void write(const void* from, std::size_t count) = 0;
  // Overlaps the work enqueued so far, none of which may still use this buffer. One other
  // thread may call it.
  virtual void write_aside(const void* from, std::size_t count) { write(from, count); }
  virtual void read(void* into, std::size_t count) const = 0;
  // Enqueues a copy from the start of another buffer of the same backend to `offset` in this one.
  virtual void copy(const Buffer& from, std::size_t count, std::size_t offset) = 0;
};

class Allocator {
 public:
  virtual ~Allocator() = default;

  // The total size of the live arrays.
  virtual std::size_t bytes_held() const { return bytes_held_; }

 private:
  friend class AnyArray;

  virtual std::unique_ptr<Buffer> allocate(std::size_t bytes) = 0;

  std::size_t bytes_held_ = 0;
};

// A buffer that allocates only to grow. Its allocator must outlive it.
class AnyArray {
 public:
  explicit AnyArray(Allocator& allocator) : buffer_(nullptr, Release{&allocator}) {}

  Buffer& buffer() const { return *buffer_; }
  // Changes whenever `buffer` does.
  std::size_t allocations() const { return allocations_; }

 protected:
  void reserve(std::size_t bytes) {
    if (buffer_ && buffer_->bytes() >= bytes) return;
    buffer_.reset();
    Allocator& allocator = *buffer_.get_deleter().allocator;
    buffer_.reset(allocator.allocate(bytes).release());
    allocator.bytes_held_ += bytes;
    ++allocations_;
  }

 private:
  struct Release {
    Allocator* allocator;
    void operator()(Buffer* buffer) const {
      allocator->bytes_held_ -= buffer->bytes();
      delete buffer;
    }
  };

  std::unique_ptr<Buffer, Release> buffer_;
  std::size_t allocations_ = 0;
};

template <class T>
class Array : public AnyArray {
 public:
  using AnyArray::AnyArray;

  // Changes the size and loses the contents.
  void reset(std::size_t size) {
    reserve((size > 0 ? size : 1) * sizeof(T));
    size_ = size;
  }
  // For scratch space with several users: the size is the largest that any has asked for.
  void grow(std::size_t size) { reset(std::max(size, size_)); }
  void upload(std::span<const T> values) {
    reset(values.size());
    if (!values.empty()) buffer().write(values.data(), values.size_bytes());
  }
  // Fills `values` from the start of the array.
  void download(std::span<T> values) const {
    if (!values.empty()) buffer().read(values.data(), values.size_bytes());
  }
  std::size_t size() const { return size_; }

 private:
  std::size_t size_ = 0;
};

}  // namespace darkfield
