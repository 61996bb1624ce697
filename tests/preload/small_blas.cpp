// Preloaded to make OpenBLAS pose as a pthread build with MAX_THREADS=3, whose thread count is
// process-wide. It records the peak of concurrent callers, and the calls made with threading on.
#include <cblas.h>
#include <dlfcn.h>

#include <algorithm>
#include <mutex>
#include <thread>

namespace {

std::mutex mutex;
int threads = 4, callers = 0, most_callers = 0, threaded_calls = 0;

// Not RTLD_NEXT, which misses a library that Python opened.
template <class Function, class... Args>
void watched(const char* name, Args... args) {
  {
    const std::lock_guard lock(mutex);
    most_callers = std::max(most_callers, ++callers);
    if (threads != 1) ++threaded_calls;
  }
  std::this_thread::sleep_for(std::chrono::microseconds(100));  // so that calls overlap on one core
  static void* const real = dlsym(dlopen("libopenblas.so.0", RTLD_LAZY), name);
  reinterpret_cast<Function*>(real)(args...);
  const std::lock_guard lock(mutex);
  --callers;
}

}  // namespace

extern "C" int small_blas_most_callers() {
  return most_callers;
}

extern "C" int small_blas_threaded_calls() {
  return threaded_calls;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
char* openblas_get_config() {
  static char config[] = "OpenBLAS 0.3.21 DYNAMIC_ARCH MAX_THREADS=3";
  return config;
}

int openblas_get_parallel() {
  return OPENBLAS_THREAD;
}

int openblas_get_num_threads() {
  return threads;
}

void openblas_set_num_threads(int count) {
  threads = count;
}

void cblas_sgemm(CBLAS_ORDER order, CBLAS_TRANSPOSE flip_a, CBLAS_TRANSPOSE flip_b, blasint m,
                 blasint n, blasint k, float alpha, const float* a, blasint a_leading,
                 const float* b, blasint b_leading, float beta, float* c, blasint c_leading) {
  watched<decltype(cblas_sgemm)>("cblas_sgemm", order, flip_a, flip_b, m, n, k, alpha, a, a_leading,
                                 b, b_leading, beta, c, c_leading);
}

void cblas_dsyrk(CBLAS_ORDER order, CBLAS_UPLO half, CBLAS_TRANSPOSE flip, blasint n, blasint k,
                 double alpha, const double* a, blasint a_leading, double beta, double* c,
                 blasint c_leading) {
  watched<decltype(cblas_dsyrk)>("cblas_dsyrk", order, half, flip, n, k, alpha, a, a_leading, beta,
                                 c, c_leading);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
