// Runs one of the shared kernels on a backend: by its name on a device, and as a loop on the CPU.
#pragma once

#include <bit>
#include <string_view>
#include <tuple>

#include "device/backend.hpp"
#include "device/cpu/backend.hpp"
#include "device/cpu/host_buffer.hpp"
#include "device/cpu/sharing.hpp"
#include "field/pb/shared_kernels.hpp"

// `extent` is a number of items or an int3 of nodes. An Array stands for a pointer, and a tuple
// for its elements.
#define PB_RUN(backend, name, extent, ...) \
  ::darkfield::pb::run<::darkfield::pb::name>(backend, #name, extent, __VA_ARGS__)

namespace darkfield::pb {

struct Argument {
  const AnyArray* array;  // or null, for a value
  const void* value;
  std::size_t bytes;
};

void launch_on_device(opencl::Device& device, std::string_view name, std::size_t items,
                      std::span<const Argument> arguments);

inline std::size_t count_of(int3 size) {
  return std::size_t(size.x) * size.y * size.z;
}

// A size rounded up by an eighth at most, so that the frames of a trajectory seldom outgrow an
// array.
inline std::size_t with_slack(std::size_t size) {
  return round_up(size, std::max<std::size_t>(std::bit_floor(size) / 8, 1));
}

// Replaces `size` counts by the sums before each, and returns the total, which it also stores after
// them. A total that does not fit is UINT_MAX.
class PrefixSums {
 public:
  explicit PrefixSums(Backend& backend);
  uint operator()(Array<uint>& counts, std::size_t size);

 private:
  Backend& backend_;
  std::vector<Array<uint>> tiers_;
};

namespace detail {

template <class T>
auto spread(const T& value) {
  return std::tie(value);
}
template <class... T>
auto spread(const std::tuple<T...>& values) {
  return values;
}

// An array that was never allocated is a null pointer.
template <class Parameter, class T>
Parameter on_host(const T& value) {
  if constexpr (std::is_pointer_v<Parameter>) {
    return value.allocations() == 0 ? nullptr : cpu::host(value);
  } else {
    return static_cast<Parameter>(value);
  }
}

// A value gets the parameter's type, and an array stays where it is.
template <class Parameter, class T>
auto on_device(const T& value) {
  if constexpr (std::is_pointer_v<Parameter>) {
    return static_cast<const AnyArray*>(&value);
  } else {
    return static_cast<Parameter>(value);
  }
}

inline Argument argument_of(const AnyArray* const& array) {
  return {array, nullptr, 0};
}
template <class T>
Argument argument_of(const T& value) {
  return {nullptr, &value, sizeof(T)};
}

// A kernel and all that it calls are compiled into one loop, for each instruction set.
template <class Body>
[[gnu::flatten]] void plainly(const Body& body, cpu::Interval some) {
  body(some);
}

#ifdef __x86_64__
template <class Body>
[[gnu::flatten, gnu::target("avx2,fma,bmi2")]] void widely(const Body& body, cpu::Interval some) {
  body(some);
}
#else
template <class Body>
void widely(const Body& body, cpu::Interval some) {
  plainly(body, some);
}
#endif

// Items differ in cost, so each thread gets many parts.
template <class Body>
void in_parts(std::size_t count, const Body& body) {
  const std::size_t parts = std::min(ceil_div(count, 16), 32 * std::size_t(thread_count()));
  const auto take = cpu::simd_lanes() >= 8 ? widely<Body> : plainly<Body>;
  cpu::for_each_task(parts, thread_count(), [&](std::size_t part, std::size_t) {
    take(body, cpu::piece_of(count, part, parts));
  });
}

template <auto Kernel, class... Values>
void loop(std::size_t items, Values... values) {
  in_parts(items, [=](cpu::Interval some) {
    for (std::size_t item = some.first; item < some.end; ++item) Kernel(item, values...);
  });
}

template <auto Kernel, class... Values>
void loop(int3 size, Values... values) {
  in_parts(std::size_t(size.x) * size.y, [=](cpu::Interval rows) {
    for (std::size_t row = rows.first; row < rows.end; ++row) {
      const int i = int(row / size.y), j = int(row % size.y);
      for (int k = 0; k < size.z; ++k) Kernel(ijk(i, j, k), values...);
    }
  });
}

inline std::size_t count_of(std::size_t items) {
  return items;
}

template <auto Kernel, class Extent, class Index, class... Parameters, class... Given>
void run(void (*)(Index, Parameters...), Backend& backend, std::string_view name, Extent extent,
         const Given&... given) {
  if (count_of(extent) == 0) return;
  if constexpr (kWithOpenCl) {
    if (opencl::Device* device = backend.opencl()) {
      const auto launch = [&](const auto&... values) {
        launch_on_device(*device, name, count_of(extent), std::array{argument_of(values)...});
      };
      return launch(on_device<Parameters>(given)...);
    }
  }
  loop<Kernel>(extent, on_host<Parameters>(given)...);
}

}  // namespace detail

template <auto Kernel, class Extent, class... Given>
void run(Backend& backend, std::string_view name, Extent extent, const Given&... given) {
  std::apply(
      [&](const auto&... all) { detail::run<Kernel>(Kernel, backend, name, extent, all...); },
      std::tuple_cat(detail::spread(given)...));
}

}  // namespace darkfield::pb
