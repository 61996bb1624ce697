// CLBlast offers no way to save its compiled kernels, so a process's first product pays for the
// build unless the driver has a cache of its own.
#include "device/opencl/blas.hpp"

// After our headers, which choose the OpenCL version.
#include <clblast.h>

#include "device/opencl/kept_signals.hpp"
#include "device/opencl/xgemm_parameters.hpp"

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

}  // namespace

// Its cached programs must go while the driver is still loaded.
Blas::~Blas() {
  const std::lock_guard lock(clblast_mutex);
  if (started_) clblast::ClearCache();
}

void Blas::gemm(const Gemm& product) {
  product.check();
  const std::lock_guard lock(clblast_mutex);
  std::optional<KeptSignals> signals;
  if (!started_) {
    signals.emplace();
    override_xgemm(queue_.cl().device, xgemm_parameters_);
  }
  started_ = true;

  // One product is several kernels, so the profile times it from the host.
  const bool timed = queue_.profile().detailed();
  if (timed) queue_.finish();
  const Stopwatch watch;
  cl_command_queue queue = queue_.handle();
  const auto& [ta, tb, m, n, k, alpha, a, b, beta, c, batch] = product;
  cl_mem a_memory = memory_of(a.array->buffer()), b_memory = memory_of(b.array->buffer());
  cl_mem c_memory = memory_of(c.array->buffer());
  constexpr auto kLayout = clblast::Layout::kRowMajor;
  check_clblast(batch == 1
                    ? clblast::Gemm(kLayout, transpose(ta), transpose(tb), m, n, k, alpha, a_memory,
                                    a.offset, a.leading, b_memory, b.offset, b.leading, beta,
                                    c_memory, c.offset, c.leading, &queue)
                    : clblast::GemmStridedBatched(
                          kLayout, transpose(ta), transpose(tb), m, n, k, alpha, a_memory, a.offset,
                          a.leading, a.batch_stride, b_memory, b.offset, b.leading, b.batch_stride,
                          beta, c_memory, c.offset, c.leading, c.batch_stride, batch, &queue),
                "CLBlast's Gemm");
  if (!timed) return;
  queue_.finish();
  queue_.profile().add(Profile::Kind::kernel, "gemm", watch.seconds());
}

}  // namespace darkfield::opencl
