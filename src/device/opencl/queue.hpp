// One in-order command queue with its buffers, transfers and timing.
#pragma once

#include <array>
#include <vector>

#include "device/opencl/cl_info.hpp"

namespace darkfield::opencl {

class Queue final : public Allocator {
 public:
  Queue(cl_info& cl, const BackendSettings& settings);
  ~Queue() override;

  std::unique_ptr<Buffer> allocate(std::size_t bytes) override;
  void write(cl_mem buffer, const void* from, std::size_t bytes, std::size_t offset = 0);
  void read(cl_mem buffer, void* into, std::size_t bytes);

  // Enqueues an NDRange of up to three dimensions. An empty `local` leaves it to the driver.
  void launch(cl_kernel kernel, std::string_view name, std::span<const std::size_t> global,
              std::span<const std::size_t> local);
  void finish();

  // A second queue, for transfers beside the work of this one.
  Queue& aside();

  cl_command_queue handle() const { return queue_.get(); }
  cl_info& cl() const { return cl_; }
  Profile& profile() const { return profile_; }

 private:
  Queue(cl_info& cl, Profile& profile, std::size_t half_bytes);

  // Pinned memory crosses the bus several times faster than pageable memory. A large transfer is
  // double-buffered through its two halves, so the host copy of one overlaps the DMA of the other.
  bool use_pinned(std::size_t bytes);
  char* pinned_half(std::size_t piece) const { return pinned_ + piece % 2 * half_bytes_; }
  void wait(std::size_t piece);
  // When profiling, waits and then records the time of every launch so far.
  void collect_times();

  cl_info& cl_;
  Profile& profile_;
  QueueHandle queue_;
  std::vector<std::pair<std::string, EventHandle>> launches_;
  std::size_t half_bytes_;
  MemoryHandle pinned_memory_;
  char* pinned_ = nullptr;
  std::size_t pieces_written_ = 0, transfers_ = 0;
  std::array<EventHandle, 2> in_flight_;
  std::unique_ptr<Queue> aside_;
};

// The cl_mem of a buffer that a Queue allocated.
cl_mem memory_of(const Buffer& buffer);

}  // namespace darkfield::opencl
