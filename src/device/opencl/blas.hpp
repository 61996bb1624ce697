// Matrix products on CLBlast.
#pragma once

#include "device/gemm.hpp"
#include "device/opencl/queue.hpp"

namespace darkfield::opencl {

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
