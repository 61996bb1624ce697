#include "device/gpu_index.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/text.hpp"
#include "device/inventory.hpp"

namespace darkfield {
namespace {

// Each driver has its own name for a card, and some do not report its PCI bus. One vendor's cards
// under two drivers are then taken to be the same.
bool is_seen_twice(const opencl::DeviceDescription& a, const opencl::DeviceDescription& b) {
  if (a.platform_number == b.platform_number || a.type != b.type) return false;
  return a.type == "CPU" ||
         (a.vendor_id == b.vendor_id && (!a.pci_bus || !b.pci_bus || a.pci_bus == b.pci_bus));
}

// The rows that "auto" and "all" choose among, GPUs first.
std::vector<int> candidate_rows() {
  std::vector<int> rows;
  for (int row = 0; row < std::ssize(opencl::inventory().devices); ++row) {
    if (why_passed_over(row).empty()) rows.push_back(row);
  }
  return rows;
}

}  // namespace

std::string why_passed_over(int row) {
  const auto& devices = opencl::inventory().devices;
  const opencl::DeviceDescription& device = devices.at(row);
  if (!device.unusable.empty()) return device.unusable;
  const auto order = [](const auto& d) {
    return std::pair(!d.has_vendors_driver, d.platform_number);
  };
  for (const opencl::DeviceDescription& other : devices) {
    if (other.unusable.empty() && is_seen_twice(device, other) && order(other) < order(device))
      return fmt::format("they reach that hardware through {}", other.platform);
  }
  return "";
}

DeviceRequest parse_device_request(std::string_view text, const Place& place) {
  DeviceRequest request;
  request.all = lower(text) == "all";
  if (request.all || lower(text) == "auto") return request;
  const std::vector<std::string_view> parts = split(text, ',');
  for (const std::string_view part : parts) {
    const auto index = parse_integer(trim(part));
    if (!index) {
      place.fail(
          "the device must be auto, all, rows of 'darkfield devices' such as 0 or 0,1, or -1 for "
          "the CPU, not {}",
          quote(text));
    }
    const auto row =
        static_cast<int>(std::clamp<std::int64_t>(*index, -1, std::numeric_limits<int>::max()));
    if (row < 0 && parts.size() > 1) place.fail("a list of devices cannot have the CPU in it");
    if (std::ranges::count(request.rows, row) > 0) place.fail("device {} is listed twice", row);
    request.rows.push_back(row);
  }
  return request;
}

std::vector<int> select_devices(const DeviceRequest& request, double cpu_seconds) {
  if (!request.rows.empty()) return request.rows;
  if (!request.all) return {select_device(request, cpu_seconds)};
  std::vector<int> rows = candidate_rows();
  if (rows.empty()) return {0};  // opening it says why
  const auto& devices = opencl::inventory().devices;
  if (devices[rows[0]].is_gpu) std::erase_if(rows, [&](int row) { return !devices[row].is_gpu; });
  return rows;
}

int select_device_for_rank(const DeviceRequest& request, double cpu_seconds, int local_rank) {
  std::vector<int> rows = select_devices(request, cpu_seconds);
  if (request.rows.empty() && !request.all && rows[0] >= 0) {
    const auto& devices = opencl::inventory().devices;
    const bool shares_memory = devices[rows[0]].shares_host_memory;
    for (const int row : candidate_rows()) {
      if (row != rows[0] && devices[row].is_gpu && devices[row].shares_host_memory == shares_memory)
        rows.push_back(row);
    }
  }
  return rows[local_rank % rows.size()];
}

std::optional<DeviceRequest> request_of_environment() {
  constexpr const char* kVariable = "DARKFIELD_GPU_INDEX";
  const char* text = std::getenv(kVariable);
  if (text == nullptr || *text == '\0') return std::nullopt;
  return parse_device_request(text, {kVariable});
}

int select_device(const DeviceRequest& request, double cpu_seconds) {
  constexpr double kOpeningSeconds = 0.4;  // a driver, a context and cached kernels
  if (!request.rows.empty()) return request.rows[0];
  if (request.all) return select_devices(request, cpu_seconds)[0];
  if (cpu_seconds < kOpeningSeconds) return -1;
  const auto& devices = opencl::inventory().devices;
  // Compute units differ in size between vendors, so a card with its own memory comes first.
  const std::vector<int> rows = candidate_rows();
  const auto best = std::ranges::max_element(rows, {}, [&](int row) {
    const opencl::DeviceDescription& d = devices[row];
    return std::tuple(d.is_gpu, !d.shares_host_memory, d.compute_units * d.clock_mhz);
  });
  return best != rows.end() && (devices[*best].is_gpu || !std::isfinite(cpu_seconds)) ? *best : -1;
}

}  // namespace darkfield
