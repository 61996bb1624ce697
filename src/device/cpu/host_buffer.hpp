// The CPU backend's buffers are plain memory.
#pragma once

#include "base/memory.hpp"
#include "device/buffer.hpp"

namespace darkfield::cpu {

class HostBuffer final : public Buffer {
 public:
  explicit HostBuffer(std::size_t bytes) : bytes_(bytes), memory_(allocate_aligned(bytes)) {}

  std::size_t bytes() const override { return bytes_; }
  void write(const void* from, std::size_t count) override { parallel_copy(data(), from, count); }
  void read(void* into, std::size_t count) const override { parallel_copy(into, data(), count); }
  void copy(const Buffer& from, std::size_t count, std::size_t offset) override {
    from.read(static_cast<char*>(data()) + offset, count);
  }
  void* data() const { return memory_.get(); }

 private:
  std::size_t bytes_;
  std::unique_ptr<void, FreeAligned> memory_;
};

template <class T>
T* host(const Array<T>& array) {
  return static_cast<T*>(dynamic_cast<HostBuffer&>(array.buffer()).data());
}

}  // namespace darkfield::cpu
