// The Runtime that a df_potential, df_pb or df_solver keeps between calls.
#pragma once

#include <map>

#include "api/call.hpp"

namespace darkfield::api {

class KeptRuntime {
 public:
  explicit KeptRuntime(const char* const* keys) : request_(requested_device(keys)) {
    if (request_.all || request_.rows.size() > 1)
      fail<UsageError>("this uses one device; only a whole job can share several");
  }

  // With DF_AUTO it uses the CPU until one call is worth opening a GPU, and then stays there.
  Runtime& for_work(double cpu_cost, Observer& observer) {
    if (!settings_) settings_.emplace(default_settings(observer));
    if (index_ < 0) index_ = select_device(request_, cpu_seconds(cpu_cost));
    if (!runtimes_.contains(index_)) review_devices({index_}, *settings_, observer);
    return runtimes_.try_emplace(index_, index_, *settings_, profile_, observer).first->second;
  }
  BackendInfo cpu(Observer& observer) {
    if (!settings_) settings_.emplace(default_settings(observer));
    return describe_cpu(*settings_);
  }
  bool is_settled() const { return !request_.rows.empty() || index_ >= 0; }

 private:
  DeviceRequest request_;
  int index_ = -1;
  Profile profile_;
  std::optional<RuntimeSettings> settings_;
  std::map<int, Runtime> runtimes_;  // tasks may still hold buffers on an earlier device
};

}  // namespace darkfield::api
