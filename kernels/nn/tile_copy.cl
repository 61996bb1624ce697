// Copies one or four floats from global to local memory, or zeros if not `inside`. With the build
// option ASYNC_COPY it is cp.async, which bypasses registers and completes at AWAIT_COPIES.

#ifdef ASYNC_COPY
#define COPY(bytes, cache, to, from, inside)                          \
  asm volatile("cp.async." cache ".shared.global [%0], [%1], " #bytes \
               ", %2;" ::"r"((uint)(size_t)(to)),                     \
               "l"((ulong)(from)), "r"((inside) ? bytes : 0)          \
               : "memory")
#define COPY_4(to, from, inside) COPY(16, "cg", to, from, inside)
#define COPY_1(to, from, inside) COPY(4, "ca", to, from, inside)
#define AWAIT_COPIES() asm volatile("cp.async.wait_all;" ::: "memory")
#else
#define COPY_4(to, from, inside) \
  *(local float4*)(to) = (inside) ? *(global const float4*)(from) : (float4)(0.0f)
#define COPY_1(to, from, inside) *(to) = (inside) ? *(from) : 0.0f
#define AWAIT_COPIES()
#endif

#define COPY_OF_WIDTH(width, to, from, inside) COPY_##width(to, from, inside)
#define COPY_RUN(width, to, from, inside) COPY_OF_WIDTH(width, to, from, inside)
