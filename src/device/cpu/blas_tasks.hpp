// Every call of OpenBLAS goes through here. Each fixed-size task runs OpenBLAS single-threaded, so
// there is one thread pool, and results are bitwise independent of its size.
#pragma once

#include <cstddef>
#include <functional>

namespace darkfield {

// Like parallel_for, on at most `threads` threads. It takes fewer, or waits, so that the process
// never has more tasks running than OpenBLAS has buffers for. `body` must not call it again.
void for_each_blas_task(std::size_t count, std::size_t threads,
                        const std::function<void(std::size_t)>& body);

}  // namespace darkfield
