// Finding a device's tuning: data/tuning.cfg, then the file in $DARKFIELD_TUNING, then overrides.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/options.hpp"
#include "device/inventory.hpp"
#include "device/tuning.hpp"

namespace darkfield {

class TuningData {
 public:
  // Checks every section and override, whichever device it is for. `keys` must outlive it.
  TuningData(const TuningKeys& keys, std::vector<Entry> overrides, Observer& observer);

  // A null device is the native CPU.
  Options options(const opencl::DeviceDescription* device) const;
  Tuning tuning(const opencl::DeviceDescription* device) const {
    return keys_->read(options(device));
  }

  // Warns of overrides that the device ignores, and of a user's file with no section for it.
  void warn_of_unused(const opencl::DeviceDescription* device, Observer& observer) const;
  // A note for each [device] of the user's file that applies to none of `devices`.
  std::vector<std::string> unmatched(std::span<const opencl::DeviceDescription> devices) const;

 private:
  bool applies(const Section& section, const opencl::DeviceDescription* device) const;
  std::vector<const Section*> users_device_sections() const;

  const TuningKeys* keys_;
  std::vector<Section> sections_;  // the shipped ones, and then the user's
  std::size_t shipped_ = 0;
  std::vector<Entry> overrides_;
};

}  // namespace darkfield
