#include "device/opencl/queue.hpp"

#include <utility>

#include "base/memory.hpp"

namespace darkfield::opencl {
namespace {

class DeviceBuffer final : public Buffer {
 public:
  DeviceBuffer(Queue& queue, std::size_t bytes)
      : queue_(queue),
        bytes_(bytes),
        memory_(create<MemoryHandle>("clCreateBuffer", clCreateBuffer, queue.cl().context.get(),
                                     CL_MEM_READ_WRITE, bytes, nullptr)) {}

  std::size_t bytes() const override { return bytes_; }
  void write(const void* from, std::size_t count) override { queue_.write(memory(), from, count); }
  void write_aside(const void* from, std::size_t count) override {
    queue_.aside().write(memory(), from, count);
    queue_.aside().finish();
  }
  void read(void* into, std::size_t count) const override { queue_.read(memory(), into, count); }
  void copy(const Buffer& from, std::size_t count, std::size_t offset) override {
    check(clEnqueueCopyBuffer(queue_.handle(), memory_of(from), memory(), 0, offset, count, 0,
                              nullptr, nullptr),
          "clEnqueueCopyBuffer");
  }
  cl_mem memory() const { return memory_.get(); }

 private:
  Queue& queue_;
  std::size_t bytes_;
  MemoryHandle memory_;
};

}  // namespace

cl_mem memory_of(const Buffer& buffer) {
  return dynamic_cast<const DeviceBuffer&>(buffer).memory();
}

Queue::Queue(cl_info& cl, const BackendSettings& settings)
    : Queue(cl, settings.profile,
            cl.description.shares_host_memory ? 0 : settings.tuning.pinned_bytes / 2) {}

Queue::Queue(cl_info& cl, Profile& profile, std::size_t half_bytes)
    : cl_(cl),
      profile_(profile),
      queue_(create<QueueHandle>("clCreateCommandQueue", clCreateCommandQueue, cl.context.get(),
                                 cl.device, profile_.detailed() ? CL_QUEUE_PROFILING_ENABLE : 0)),
      half_bytes_(half_bytes) {}

Queue::~Queue() {
  if (pinned_ != nullptr) {
    clEnqueueUnmapMemObject(handle(), pinned_memory_.get(), pinned_, 0, nullptr, nullptr);
  }
  clFinish(handle());
}

std::unique_ptr<Buffer> Queue::allocate(std::size_t bytes) {
  return std::make_unique<DeviceBuffer>(*this, bytes);
}

Queue& Queue::aside() {
  if (!aside_) aside_.reset(new Queue(cl_, profile_, half_bytes_));
  return *aside_;
}

bool Queue::use_pinned(std::size_t bytes) {
  // Making the buffer takes milliseconds, but once it exists, small transfers gain too.
  constexpr std::size_t kWorthMaking = std::size_t{1} << 20, kManyTransfers = 256;
  if (half_bytes_ == 0 ||
      (pinned_ == nullptr && bytes < kWorthMaking && ++transfers_ < kManyTransfers))
    return false;
  if (pinned_ == nullptr) {
    pinned_memory_ = create<MemoryHandle>("clCreateBuffer", clCreateBuffer, cl_.context.get(),
                                          CL_MEM_ALLOC_HOST_PTR, 2 * half_bytes_, nullptr);
    pinned_ = static_cast<char*>(create<void*>(
        "clEnqueueMapBuffer", clEnqueueMapBuffer, handle(), pinned_memory_.get(), CL_TRUE,
        CL_MAP_READ | CL_MAP_WRITE, 0, 2 * half_bytes_, 0, nullptr, nullptr));
  }
  return true;
}

void Queue::wait(std::size_t piece) {
  const EventHandle done = std::move(in_flight_[piece % 2]);
  cl_event event = done.get();
  if (event != nullptr) check(clWaitForEvents(1, &event), "clWaitForEvents");
}

void Queue::write(cl_mem buffer, const void* from, std::size_t bytes, std::size_t offset) {
  collect_times();
  const Stopwatch watch;
  if (use_pinned(bytes)) {
    for (std::size_t at = 0; at < bytes; at += half_bytes_) {
      const std::size_t piece = pieces_written_++, count = std::min(half_bytes_, bytes - at);
      wait(piece);
      parallel_copy(pinned_half(piece), static_cast<const char*>(from) + at, count);
      cl_event event = nullptr;
      check(clEnqueueWriteBuffer(handle(), buffer, CL_FALSE, offset + at, count, pinned_half(piece),
                                 0, nullptr, &event),
            "clEnqueueWriteBuffer");
      in_flight_[piece % 2].reset(event);
      check(clFlush(handle()), "clFlush");
    }
  } else {
    check(clEnqueueWriteBuffer(handle(), buffer, CL_TRUE, offset, bytes, from, 0, nullptr, nullptr),
          "clEnqueueWriteBuffer");
  }
  if (!profile_.detailed()) return;
  finish();
  profile_.add(Profile::Kind::transfer, "to the device", watch.seconds(), bytes);
}

void Queue::read(cl_mem buffer, void* into, std::size_t bytes) {
  collect_times();
  const Stopwatch watch;
  if (use_pinned(bytes)) {
    const std::size_t pieces = ceil_div(bytes, half_bytes_);
    const auto count = [&](std::size_t i) {
      return std::min(half_bytes_, bytes - i * half_bytes_);
    };
    for (std::size_t piece = 0; piece <= pieces; ++piece) {
      if (piece < pieces) {
        cl_event event = nullptr;
        check(clEnqueueReadBuffer(handle(), buffer, CL_FALSE, piece * half_bytes_, count(piece),
                                  pinned_half(piece), 0, nullptr, &event),
              "clEnqueueReadBuffer");
        in_flight_[piece % 2].reset(event);
        check(clFlush(handle()), "clFlush");
      }
      if (piece == 0) continue;
      wait(piece - 1);
      parallel_copy(static_cast<char*>(into) + (piece - 1) * half_bytes_, pinned_half(piece - 1),
                    count(piece - 1));
    }
  } else {
    check(clEnqueueReadBuffer(handle(), buffer, CL_TRUE, 0, bytes, into, 0, nullptr, nullptr),
          "clEnqueueReadBuffer");
  }
  if (profile_.detailed()) {
    profile_.add(Profile::Kind::transfer, "from the device", watch.seconds(), bytes);
  }
}

void Queue::launch(cl_kernel kernel, std::string_view name, std::span<const std::size_t> global,
                   std::span<const std::size_t> local) {
  constexpr std::size_t kMostUntimed = 10'000;
  if (launches_.size() >= kMostUntimed) collect_times();
  cl_event event = nullptr;
  check(clEnqueueNDRangeKernel(handle(), kernel, static_cast<cl_uint>(global.size()), nullptr,
                               global.data(), local.empty() ? nullptr : local.data(), 0, nullptr,
                               profile_.detailed() ? &event : nullptr),
        name);
  if (event != nullptr) launches_.emplace_back(name, event);
}

void Queue::collect_times() {
  if (launches_.empty()) return;
  check(clFinish(handle()), "clFinish");
  for (const auto& [name, event] : std::exchange(launches_, {})) {
    const auto start =
        query<cl_ulong>(clGetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_START);
    const auto end =
        query<cl_ulong>(clGetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_END);
    profile_.add(Profile::Kind::kernel, name, 1e-9 * static_cast<double>(end - start));
  }
}

void Queue::finish() {
  check(clFinish(handle()), "clFinish");
  collect_times();
}

}  // namespace darkfield::opencl
