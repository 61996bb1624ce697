// The objects behind df_queue and df_array.
#pragma once

#include "api/call.hpp"
#include "device/user_kernel.hpp"

namespace darkfield::api {

// Shared by a queue and the arrays and kernels made on it.
struct Device {
  std::recursive_mutex mutex;  // guards the other members
  Profile profile{true};
  std::unique_ptr<Backend> backend;
  df_message_callback trace_callback = nullptr;
  void* trace_user = nullptr;
  std::string totals;

  void trace(const std::string& line) const {
    if (trace_callback != nullptr) trace_callback(trace_user, line.c_str());
  }
};

KernelArgument::Type element_type(df_type type);

}  // namespace darkfield::api

struct df_queue {
  std::shared_ptr<darkfield::api::Device> device;
};

struct df_array {
  df_array(std::shared_ptr<darkfield::api::Device> owner, df_type element, std::size_t count);
  df_array(const df_array&) = delete;
  df_array& operator=(const df_array&) = delete;
  ~df_array();
  void write(const void* values) const;
  void read(void* values) const;

  std::shared_ptr<darkfield::api::Device> device;
  df_type type;
  std::size_t bytes;
  darkfield::Array<float> storage;  // floats whatever `type` is, since gemm takes floats
};
