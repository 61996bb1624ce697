#include "device/tuning_data.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/embedded.hpp"
#include "base/text.hpp"

namespace darkfield {
namespace {

bool chooses_devices(std::string_view key) {
  return key == "match" || key == "type";
}

}  // namespace

bool TuningData::applies(const Section& section, const opencl::DeviceDescription* device) const {
  if (device == nullptr) return section.type == "native";
  if (section.type == "native") return false;
  const Options options(section, keys_->options);
  if (options.given("type") && lower(options.text("type")) != lower(device->type)) return false;
  const std::string names = lower(options.text("match"));
  const std::string described = lower(device->vendor + " " + device->full_name());
  return names.empty() || std::ranges::any_of(split(names, ','), [&](std::string_view name) {
           return !name.empty() && described.find(name) != std::string::npos;
         });
}

TuningData::TuningData(const TuningKeys& keys, std::vector<Entry> overrides, Observer& observer)
    : keys_(&keys), overrides_(std::move(overrides)) {
  constexpr const char* kShipped = "data/tuning.cfg";
  LineReader shipped(embedded_file(kShipped).value(), kShipped);
  sections_ = read_cfg(shipped, {}, observer);
  // The shipped file has the keys of every domain, and a build may leave one out.
  for (Section& section : sections_)
    std::erase_if(section.entries, [&](const Entry& entry) {
      return find_option(keys.options, entry.key) == nullptr;
    });
  shipped_ = sections_.size();
  if (const char* path = std::getenv("DARKFIELD_TUNING"); path != nullptr && *path != '\0') {
    LineReader own{Path(path)};
    for (Section& section : read_cfg(own, {}, observer)) sections_.push_back(std::move(section));
  }
  for (const Section& section : sections_) {
    if (section.type != "native" && section.type != "device") {
      section.place.fail("a tuning file has [native] and [device] sections, not [{}]",
                         section.type);
    }
    keys_->read(Options(section, keys_->options));
    for (const Entry& entry : section.entries) {
      if (section.type == "native" &&
          (chooses_devices(entry.key) || is_among(entry.key, keys_->opencl_only))) {
        observer.warn(fmt::format("{}: {} has no effect in [native]; it belongs in [device]",
                                  entry.place.text(), entry.key));
      }
    }
  }
  for (const Entry& entry : overrides_) {
    if (chooses_devices(entry.key))
      entry.place.fail("{} is for a tuning file's [device]; -i chooses the device", entry.key);
  }
  tuning(nullptr);
}

std::vector<const Section*> TuningData::users_device_sections() const {
  std::vector<const Section*> found;
  for (const Section& section : std::span(sections_).subspan(shipped_)) {
    if (section.type == "device") found.push_back(&section);
  }
  return found;
}

void TuningData::warn_of_unused(const opencl::DeviceDescription* device, Observer& observer) const {
  for (const Entry& entry : overrides_) {
    if (device == nullptr && is_among(entry.key, keys_->opencl_only)) {
      observer.warn(
          fmt::format("{} has no effect, since this runs on the native CPU; -i chooses "
                      "an OpenCL device",
                      entry.place.text()));
    }
  }
  const std::vector<const Section*> own = users_device_sections();
  if (device == nullptr || own.empty() ||
      std::ranges::any_of(own, [&](const Section* section) { return applies(*section, device); }))
    return;
  observer.warn(fmt::format(
      "{}: no [device] matches the {} {} of {}, so it has the built-in tuning",
      own[0]->place.source, device->type, quote(device->full_name()), quote(device->vendor)));
}

std::vector<std::string> TuningData::unmatched(
    std::span<const opencl::DeviceDescription> devices) const {
  std::vector<std::string> notes;
  for (const Section* section : users_device_sections()) {
    if (std::ranges::none_of(devices, [&](const auto& d) { return applies(*section, &d); }))
      notes.push_back(section->place.text() + ": this [device] matches no device here");
  }
  return notes;
}

Options TuningData::options(const opencl::DeviceDescription* device) const {
  Section merged{"tuning", {}, {}};
  for (const Section& section : sections_) {
    if (!applies(section, device)) continue;
    for (const Entry& entry : section.entries) {
      if (!chooses_devices(entry.key)) merged.set(entry);
    }
  }
  for (const Entry& entry : overrides_) merged.set(entry);
  return {merged, keys_->options};
}

}  // namespace darkfield
