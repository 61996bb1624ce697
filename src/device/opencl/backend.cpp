// The OpenCL backend: one queue, its kernels, and GEMM on CLBlast.
#include "device/gemm.hpp"
#include "device/opencl/driver_data.hpp"
#include "device/opencl/kept_signals.hpp"
#include "device/opencl/kernels.hpp"

// After our headers, which choose the OpenCL version.
#include <clblast.h>

namespace darkfield::opencl {
namespace {

// CLBlast before 1.6.1 has a race in its program cache, which any call may fill.
std::mutex clblast_mutex;

void check_clblast(clblast::StatusCode status, std::string_view call) {
  check(static_cast<cl_int>(status), call);
}

void override_xgemm(cl_device_id device, std::string_view parameters) {
  const auto values = parse_xgemm_parameters(parameters);
  if (values.empty()) return;
  check_clblast(clblast::OverrideParameters(device, "Xgemm", clblast::Precision::kSingle, values),
                "CLBlast's OverrideParameters");
}

clblast::Transpose transpose(bool yes) {
  return yes ? clblast::Transpose::kYes : clblast::Transpose::kNo;
}

class DeviceBackend final : public Backend {
 public:
  DeviceBackend(int index, cl_info& cl, const BackendSettings& settings)
      : info_{index,
              cl.description.name,
              cl.description.memory_bytes,
              cl.description.max_buffer_bytes,
              settings.tuning,
              cl.description.compute_units},
        device_{Queue(cl, settings), Kernels(device_.queue, settings)} {}
  ~DeviceBackend() override {
    ops_.clear();  // their arrays need the queue
    // CLBlast's cached programs must be released while the driver is still loaded.
    const std::lock_guard lock(clblast_mutex);
    if (used_clblast_) clblast::ClearCache();
  }

  std::unique_ptr<Buffer> allocate(std::size_t bytes) override {
    return device_.queue.allocate(bytes);
  }
  std::size_t bytes_held() const override {
    return Backend::bytes_held() + device_.queue.bytes_held();
  }
  const BackendInfo& info() const override { return info_; }
  void finish() override { device_.queue.finish(); }
  void gemm(const Gemm& product) override;
  Device* opencl() override { return &device_; }

 private:
  BackendInfo info_;
  Device device_;
  bool used_clblast_ = false;
};

// CLBlast cannot save its compiled kernels, so a process's first GEMM pays for the build unless the
// driver has a cache of its own.
void DeviceBackend::gemm(const Gemm& product) {
  product.check();
  Queue& queue = device_.queue;
  const std::lock_guard lock(clblast_mutex);
  std::optional<KeptSignals> signals;
  if (!used_clblast_) {
    signals.emplace();
    override_xgemm(queue.cl().device, info_.tuning.clblast_xgemm);
  }
  used_clblast_ = true;

  // One GEMM is several kernels, so the profile times it from the host.
  const bool timed = queue.profile().detailed();
  if (timed) queue.finish();
  const Stopwatch watch;
  cl_command_queue handle = queue.handle();
  const auto& [ta, tb, m, n, k, alpha, a, b, beta, c, batch] = product;
  cl_mem a_memory = memory_of(a.array->buffer()), b_memory = memory_of(b.array->buffer());
  cl_mem c_memory = memory_of(c.array->buffer());
  constexpr auto kLayout = clblast::Layout::kRowMajor;
  check_clblast(batch == 1
                    ? clblast::Gemm(kLayout, transpose(ta), transpose(tb), m, n, k, alpha, a_memory,
                                    a.offset, a.leading, b_memory, b.offset, b.leading, beta,
                                    c_memory, c.offset, c.leading, &handle)
                    : clblast::GemmStridedBatched(
                          kLayout, transpose(ta), transpose(tb), m, n, k, alpha, a_memory, a.offset,
                          a.leading, a.batch_stride, b_memory, b.offset, b.leading, b.batch_stride,
                          beta, c_memory, c.offset, c.leading, c.batch_stride, batch, &handle),
                "CLBlast's Gemm");
  if (!timed) return;
  queue.finish();
  queue.profile().add(Profile::Kind::kernel, "gemm", watch.seconds());
}

}  // namespace

std::pair<void*, void*> native_handles(int index) {
  const cl_info& cl = cl_setup(index);
  return {cl.device, cl.context.get()};
}

std::unique_ptr<Backend> make_backend(int index, const BackendSettings& settings) {
  return std::make_unique<DeviceBackend>(index, cl_setup(index), settings);
}

}  // namespace darkfield::opencl
