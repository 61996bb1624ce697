// The values that one stage passes to the next: in host memory, on one backend, or both.
#pragma once

#include <functional>
#include <optional>

#include "base/memory.hpp"
#include "device/task.hpp"

namespace darkfield {

// Values move between the host and a backend only on demand. A map that exceeds one buffer, or that
// several devices or ranks computed, stays on the host. The backend must outlive the map.
class Map {
 public:
  // Computes the values again on another backend, when the one that held them has failed.
  using Recompute = std::function<void(Backend&)>;

  void reset(std::size_t size) { host_.reset(size); }
  std::size_t size() const { return host_.size(); }

  // For a stage that computes into host memory: returns that memory, and drops the backend's copy.
  std::span<float> mutable_host();
  // For that same stage. Any other must call `host`.
  std::span<const float> on_host() const { return host_; }
  // Such a stage offers each piece as it downloads it. If a consumer has called `keep_on_device`,
  // the pieces are also gathered on the device, which saves the upload.
  void offer(Backend& backend, Range piece, const Array<float>& values);
  void keep_on_device() { is_wanted_on_device_ = true; }

  // For a stage that leaves all of its result on a backend.
  void adopt(Backend& backend, Array<float> values);
  void set_recompute(Recompute recompute) { recompute_ = std::move(recompute); }

  // An array that the caller may change: the backend's own copy if it has one, or else an upload.
  Array<float> take(Backend& backend, Range range);
  std::span<const float> host(Scheduler& scheduler);

 private:
  class Download;

  bool is_on(const Backend& backend) const { return &backend == backend_ && gathered_ == size(); }
  void download(Backend& backend);

  HostArray<float> host_;
  bool is_on_host_ = false;
  bool is_wanted_on_device_ = false;
  Backend* backend_ = nullptr;  // that of `device_`
  std::optional<Array<float>> device_;
  std::size_t gathered_ = 0;  // values at the start of `device_`
  Recompute recompute_;
};

}  // namespace darkfield
