// The operators of an OpenCL backend.
#pragma once

#include <memory>

#include "contacts/solver/constraint_ops.hpp"
#include "device/gemm.hpp"
#include "device/opencl/kernels.hpp"
#include "device/user_kernel.hpp"
#include "field/coulomb/potential_ops.hpp"
#include "field/ions/ion_ops.hpp"
#include "nn/ops/training_ops.hpp"

namespace darkfield::opencl {

std::unique_ptr<PotentialOps> make_potential_ops(Queue& queue, Kernels& kernels);
std::unique_ptr<IonOps> make_ion_ops(Queue& queue, Kernels& kernels);
std::unique_ptr<ConstraintOps> make_constraint_ops(Queue& queue, Kernels& kernels);
std::unique_ptr<TensorOps> make_tensor_ops(Queue& queue, Kernels& kernels);
std::unique_ptr<TrainingOps> make_training_ops(Queue& queue, Kernels& kernels);

// KernelCompiler::compile.
std::unique_ptr<UserKernel> make_user_kernel(Queue& queue, const std::string& source,
                                             const std::string& function,
                                             const std::string& options);
// TensorOps::repack, which can also round to tf32.
void repack(Kernels& kernels, const Repacking& repacking, bool to_tf32, const Array<float>& from,
            const Array<float>& to);
// TrainingOps::bind_weight_gradient. `parts` is scratch space, which grows as needed.
std::unique_ptr<BoundWeightGradient> bind_weight_gradient(Queue& queue, Kernels& kernels,
                                                          const Convolution& c,
                                                          Array<float>& parts);
// TensorOps::bind.
std::unique_ptr<BoundConvolution> bind_own_convolution(Queue& queue, Kernels& kernels,
                                                       const Convolution& c, const Filters& filters,
                                                       ConvolutionMethod method,
                                                       std::size_t spare_bytes);

// Matrix products on CLBlast.
class Blas {
 public:
  Blas(Queue& queue, std::string xgemm_parameters)
      : queue_(queue), xgemm_parameters_(std::move(xgemm_parameters)) {}
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas();

  void gemm(const Gemm& product);

 private:
  Queue& queue_;
  std::string xgemm_parameters_;
  bool started_ = false;
};

}  // namespace darkfield::opencl
