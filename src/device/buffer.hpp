// Memory that belongs to a backend.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace darkfield {

// Both transfers come after all work given to the backend so far, and are done with the caller's
// memory when they return. A write may still be on its way to the device.
class Buffer {
 public:
  virtual ~Buffer() = default;
  virtual std::size_t bytes() const = 0;
  virtual void write(const void* from, std::size_t count) = 0;
  virtual void read(void* into, std::size_t count) const = 0;
};

class Allocator {
 public:
  virtual ~Allocator() = default;

  // The total of the arrays that are alive.
  virtual std::size_t bytes_held() const { return bytes_held_; }

 private:
  template <class T>
  friend class Array;

  virtual std::unique_ptr<Buffer> allocate(std::size_t bytes) = 0;

  std::size_t bytes_held_ = 0;
};

// A typed buffer that allocates only to grow. Its allocator must outlive it.
template <class T>
class Array {
 public:
  explicit Array(Allocator& allocator) : buffer_(nullptr, Release{&allocator}) {}

  // Changes the size and loses the contents.
  void reset(std::size_t size) {
    const std::size_t bytes = (size > 0 ? size : 1) * sizeof(T);
    if (!buffer_ || buffer_->bytes() < bytes) {
      buffer_.reset();
      Allocator& allocator = *buffer_.get_deleter().allocator;
      buffer_.reset(allocator.allocate(bytes).release());
      allocator.bytes_held_ += bytes;
    }
    size_ = size;
  }

  void upload(std::span<const T> values) {
    reset(values.size());
    if (!values.empty()) buffer_->write(values.data(), values.size_bytes());
  }

  // Fills `values` from the start of the array.
  void download(std::span<T> values) const {
    if (!values.empty()) buffer_->read(values.data(), values.size_bytes());
  }

  std::size_t size() const { return size_; }
  Buffer& buffer() const { return *buffer_; }

 private:
  struct Release {
    Allocator* allocator;
    void operator()(Buffer* buffer) const {
      allocator->bytes_held_ -= buffer->bytes();
      delete buffer;
    }
  };

  std::unique_ptr<Buffer, Release> buffer_;
  std::size_t size_ = 0;
};

}  // namespace darkfield
