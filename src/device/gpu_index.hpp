// Choosing a device.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace darkfield {

// What the user asked for: some rows, "all", or with neither "auto".
struct DeviceRequest {
  std::vector<int> rows = {};
  bool all = false;
};
DeviceRequest parse_device_request(std::string_view text, const Place& place);
// From DARKFIELD_GPU_INDEX, if that is set.
std::optional<DeviceRequest> request_of_environment();

// Why "auto" and "all" skip a row: it cannot run the kernels, or a better driver exposes the same
// hardware. Empty if the row is eligible.
std::string why_passed_over(int row);

// The gpu_index for a request. "auto" is the best GPU, unless there is none or opening it takes
// longer than `cpu_seconds`, the job's time on the CPU. Infinity prefers any device to the CPU.
int select_device(const DeviceRequest& request, double cpu_seconds);
// The same for work that can be shared. "all" is every GPU, or where there is none, every row.
std::vector<int> select_devices(const DeviceRequest& request, double cpu_seconds);
// Round-robin over those devices for a node's ranks; for "auto", the GPUs of the best one's kind.
int select_device_for_rank(const DeviceRequest& request, double cpu_seconds, int local_rank);

}  // namespace darkfield
