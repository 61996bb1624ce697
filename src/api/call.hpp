// What every function of the C interface shares: errors as codes, callbacks, keys and devices.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "darkfield/darkfield.h"
#include "device/gpu_index.hpp"
#include "device/runtime.hpp"
#include "nn/shape.hpp"

namespace darkfield::api {

class NotConverged : public Error {
 public:
  using Error::Error;
};

// Turns whatever `body` throws into a status, and this thread's last error.
df_status guarded(const std::function<void()>& body);

// Passes warnings and progress to the callbacks of the thread that called `guarded`, and only on
// that thread. Warnings from other threads are queued.
class CallbackObserver final : public Observer {
 public:
  df_status guarded(const std::function<void()>& body);
  void cancel() { cancelled_ = true; }

  void warn(const std::string& message) override;
  void progress(std::string_view activity, double fraction) override;
  bool cancelled() const override;

 private:
  void deliver() const;

  std::thread::id caller_;
  std::string activity_;
  double fraction_ = 0;
  mutable std::atomic<bool> cancelled_ = false;
  mutable std::optional<Stopwatch> since_progress_call_;
  mutable std::mutex mutex_;
  mutable std::vector<std::string> warnings_;
};

template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail<UsageError>("{} is NULL", name);
  return *pointer;
}

// `guarded` for a call on an object that has a CallbackObserver, which may not be NULL.
template <class T>
df_status guarded_call(T* object, std::string_view name, const std::function<void()>& body) {
  if (object == nullptr) return guarded([&] { required(object, name); });
  return object->observer.guarded(body);
}

std::vector<std::string> strings(const char* const* list);

// One Options for each of the sections `types`, from KEY=VALUE, or SECTION.KEY=VALUE for a key that
// must be qualified. Keys that only a job can use are refused, and gpu_index is left to
// `requested_device`.
std::vector<Options> read_keys(const char* const* keys,
                               std::initializer_list<std::string_view> types);

// `index` is as df_gpu_index: DF_AUTO defers to $DARKFIELD_GPU_INDEX.
DeviceRequest request_for(int index);
// From the key gpu_index if `keys` have it, or else from df_gpu_index.
DeviceRequest requested_device(const char* const* keys);
// In order: an override of gpu_index, df_gpu_index, $DARKFIELD_GPU_INDEX, the cfg's own key.
DeviceRequest requested_device(const Options& net);
RuntimeSettings default_settings(Observer& observer);

df_shape public_shape(const Shape& shape);

}  // namespace darkfield::api
