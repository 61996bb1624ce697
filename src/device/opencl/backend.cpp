#include "device/opencl/operators.hpp"

namespace darkfield::opencl {
namespace {

class DeviceBackend final : public Backend, public KernelCompiler {
 public:
  DeviceBackend(int index, cl_info& cl, const BackendSettings& settings)
      : info_{index, cl.description.name, cl.description.memory_bytes,
              cl.description.max_buffer_bytes, settings.tuning},
        queue_(cl, settings),
        kernels_(queue_, settings),
        blas_(queue_, settings.tuning.clblast_xgemm),
        potential_(make_potential_ops(queue_, kernels_)),
        ions_(make_ion_ops(queue_, kernels_)),
        constraints_(make_constraint_ops(queue_, kernels_)),
        tensors_(make_tensor_ops(queue_, kernels_)),
        training_(make_training_ops(queue_, kernels_)) {}

  std::unique_ptr<Buffer> allocate(std::size_t bytes) override { return queue_.allocate(bytes); }
  std::size_t bytes_held() const override { return Backend::bytes_held() + queue_.bytes_held(); }
  const BackendInfo& info() const override { return info_; }
  void finish() override { queue_.finish(); }
  void gemm(const Gemm& product) override { blas_.gemm(product); }
  PotentialOps& potential() override { return *potential_; }
  IonOps& ions() override { return *ions_; }
  ConstraintOps& constraints() override { return *constraints_; }
  TensorOps& tensors() override { return *tensors_; }
  TrainingOps& training() override { return *training_; }
  std::unique_ptr<UserKernel> compile(const std::string& source, const std::string& function,
                                      const std::string& options) override {
    return make_user_kernel(queue_, source, function, options);
  }

 private:
  BackendInfo info_;
  Queue queue_;
  Kernels kernels_;
  Blas blas_;
  std::unique_ptr<PotentialOps> potential_;
  std::unique_ptr<IonOps> ions_;
  std::unique_ptr<ConstraintOps> constraints_;
  std::unique_ptr<TensorOps> tensors_;
  std::unique_ptr<TrainingOps> training_;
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
