// Queues, arrays, gemm and user-defined kernels. Copies are shared handles to the same object.
#pragma once

#include <array>
#include <concepts>
#include <cstdio>
#include <iterator>
#include <map>
#include <span>
#include <type_traits>

#include "darkfield/core.hpp"

namespace darkfield {
inline namespace v1 {

class Queue {
 public:
  explicit Queue(int index = gpu_index)
      : queue_(detail::own(df_queue_free, df_queue_create, index)) {}

  // This thread's default queue on the device that gpu_index now selects.
  static Queue current() {
    thread_local std::map<int, Queue> queues;
    const int index = gpu_index;
    if (const auto found = queues.find(index); found != queues.end()) return found->second;
    const Queue made(index);
    return queues.emplace(index, queues.emplace(df_queue_gpu_index(made.get()), made).first->second)
        .first->second;
  }

  void finish() const { detail::check(df_queue_finish(get())); }

  std::string totals() const {
    const char* text = nullptr;
    detail::check(df_queue_totals(get(), &text));
    return text;
  }

  // Writes a line for each allocation, transfer and launch to `file`. Null ends that.
  void trace(std::FILE* file = stderr) const {
    const df_message_callback write = [](void* to, const char* line) {
      std::fprintf(static_cast<std::FILE*>(to), "%s\n", line);
    };
    df_queue_trace(get(), file != nullptr ? write : nullptr, file);
  }

  df_queue* get() const { return queue_.get(); }

 private:
  std::shared_ptr<df_queue> queue_;
};

namespace detail {

template <class T>
constexpr df_type type_of() {
  using U = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<U, float>)
    return DF_FLOAT;
  else if constexpr (std::is_same_v<U, double>)
    return DF_DOUBLE;
  else if constexpr (std::is_same_v<U, int> || std::is_same_v<U, unsigned>)
    return DF_INT;
  else if constexpr (std::is_integral_v<U> && sizeof(U) == 8)
    return DF_LONG;
  else {
    static_assert(std::is_same_v<U, bool> || std::is_same_v<U, unsigned char>,
                  "a kernel takes float, double, int, long or bool");
    return DF_BOOL;
  }
}

template <class T>
df_argument host(df_role role, T* data, std::size_t count) {
  return {role, type_of<T>(), const_cast<std::remove_cv_t<T>*>(data), count};
}

}  // namespace detail

template <class T>
class Array {
 public:
  explicit Array(std::size_t size, const Queue& queue = Queue::current())
      : size_(size),
        array_(
            detail::own(df_array_free, df_array_create, queue.get(), detail::type_of<T>(), size)) {}
  explicit Array(std::span<const T> values, const Queue& queue = Queue::current())
      : Array(values.size(), queue) {
    write(values);
  }

  std::size_t size() const { return size_; }
  void write(std::span<const T> values) { detail::check(df_array_write(get(), whole(values))); }
  void read(std::span<T> values) const { detail::check(df_array_read(get(), whole(values))); }
  df_array* get() const { return array_.get(); }

 private:
  template <class U>
  U* whole(std::span<U> values) const {
    if (values.size() != size_) throw Error("a transfer takes all of an array");
    return values.data();
  }

  std::size_t size_;
  std::shared_ptr<df_array> array_;
};

// C = alpha A B + beta C on whole row-major matrices. The second form has transposes, parts and
// batches.
inline void gemm(std::size_t m, std::size_t n, std::size_t k, const Array<float>& a,
                 const Array<float>& b, Array<float>& c, float alpha = 1, float beta = 0) {
  detail::check(df_gemm(0, 0, m, n, k, alpha, {a.get(), 0, k, 0}, {b.get(), 0, n, 0}, beta,
                        {c.get(), 0, n, 0}, 1));
}

inline void gemm(bool transpose_a, bool transpose_b, std::size_t m, std::size_t n, std::size_t k,
                 float alpha, const df_matrix& a, const df_matrix& b, float beta,
                 const df_matrix& c, std::size_t batch = 1) {
  detail::check(
      df_gemm(transpose_a ? 1 : 0, transpose_b ? 1 : 0, m, n, k, alpha, a, b, beta, c, batch));
}

// These mark host memory, such as a vector, an array or a span, as a kernel's argument.
template <class Range>
df_argument in(const Range& values) {
  static_assert(!std::is_same_v<Range, std::vector<bool>>,
                "it packs its bits; use a vector of unsigned char");
  return detail::host(DF_IN, std::data(values), std::size(values));
}
template <class Range>
df_argument out(Range&& values) {
  static_assert(!std::is_const_v<std::remove_reference_t<decltype(*std::data(values))>>);
  return detail::host(DF_OUT, std::data(values), std::size(values));
}
template <class Range>
df_argument in_out(Range&& values) {
  df_argument argument = out(values);
  argument.role = DF_IN_OUT;
  return argument;
}
template <class T>
df_argument local(std::size_t count) {
  return {DF_LOCAL, detail::type_of<T>(), nullptr, count};
}

// The global size of a launch, or the size of a work-group.
struct Extent {
  template <std::integral... Sides>
  Extent(Sides... given)
      : sides{static_cast<std::size_t>(given)...}, dimensions(sizeof...(Sides)) {}

  std::array<std::size_t, 3> sides;
  int dimensions;
};

class Kernel {
 public:
  Kernel(const std::string& source, const std::string& function, const std::string& options = "",
         const Queue& queue = Queue::current())
      : kernel_(detail::own(df_kernel_free, df_kernel_from_source, queue.get(), source.c_str(),
                            function.c_str(), options.c_str())) {}

  static Kernel from_files(const Strings& files, const std::string& function,
                           const std::string& options = "", const Queue& queue = Queue::current()) {
    return Kernel(detail::own(df_kernel_free, df_kernel_from_files, queue.get(),
                              detail::list(files).data(), function.c_str(), options.c_str()));
  }

  // The same kernel, launched in work-groups of this size.
  Kernel in_groups(const Extent& size) const {
    Kernel grouped = *this;
    grouped.local_.assign(size.sides.begin(), size.sides.begin() + size.dimensions);
    return grouped;
  }

  // Each argument is in(), out(), in_out() or local(), an Array, or a scalar.
  template <class... Args>
  void operator()(const Extent& global, const Args&... args) const {
    if (!local_.empty() && std::ssize(local_) != global.dimensions)
      throw Error("a launch needs as many dimensions as its work-groups have");
    const std::array<df_argument, sizeof...(Args)> arguments{argument(args)...};
    detail::check(df_kernel_launch(kernel_.get(), arguments.data(), arguments.size(),
                                   global.dimensions, global.sides.data(),
                                   local_.empty() ? nullptr : local_.data()));
  }

 private:
  explicit Kernel(std::shared_ptr<df_kernel> kernel) : kernel_(std::move(kernel)) {}

  static df_argument argument(const df_argument& marked) { return marked; }
  template <class T>
  static df_argument argument(const Array<T>& array) {
    return {DF_ARRAY, detail::type_of<T>(), array.get(), array.size()};
  }
  template <class T>
  static df_argument argument(const T& scalar) {
    return detail::host(DF_SCALAR, &scalar, 1);
  }

  std::shared_ptr<df_kernel> kernel_;
  std::vector<std::size_t> local_;
};

}  // namespace v1
}  // namespace darkfield
