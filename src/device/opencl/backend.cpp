#include "device/opencl/blas.hpp"
#include "device/opencl/kernels.hpp"

namespace darkfield::opencl {
namespace {

class DeviceBackend final : public Backend {
 public:
  DeviceBackend(int index, cl_info& cl, const BackendSettings& settings)
      : info_{index, cl.description.name, cl.description.memory_bytes,
              cl.description.max_buffer_bytes, settings.tuning},
        device_{Queue(cl, settings), Kernels(device_.queue, settings)},
        blas_(device_.queue, settings.tuning.clblast_xgemm) {}
  ~DeviceBackend() override { ops_.clear(); }  // their arrays need the queue

  std::unique_ptr<Buffer> allocate(std::size_t bytes) override {
    return device_.queue.allocate(bytes);
  }
  std::size_t bytes_held() const override {
    return Backend::bytes_held() + device_.queue.bytes_held();
  }
  const BackendInfo& info() const override { return info_; }
  void finish() override { device_.queue.finish(); }
  void gemm(const Gemm& product) override { blas_.gemm(product); }
  Device* opencl() override { return &device_; }

 private:
  BackendInfo info_;
  Device device_;
  Blas blas_;
};

}  // namespace

std::pair<void*, void*> native_handles(int index) {
  const cl_info& cl = cl_setup(index);
  return {cl.device, cl.context.get()};
}

std::unique_ptr<Backend> make_backend(int index, const BackendSettings& settings) {
  return std::make_unique<DeviceBackend>(index, cl_setup(index), settings);
}

}  // namespace darkfield::opencl
