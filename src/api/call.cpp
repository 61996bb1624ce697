#include "api/call.hpp"

#include "app/domains.hpp"
#include "base/embedded.hpp"
#include "base/text.hpp"

int df_gpu_index = DF_AUTO;

namespace darkfield::api {
namespace {

thread_local std::string last_error;
thread_local struct {
  df_message_callback warning = nullptr;
  df_progress_callback progress = nullptr;
  void* user = nullptr;
} callbacks;

Entry parse_assignment(const std::string& item) {
  const Place place{quote(item)};
  const std::size_t equals = item.find('=');
  if (equals == std::string::npos) place.fail("write KEY=VALUE");
  return {
      lower(trim(item.substr(0, equals))), {std::string(trim(item.substr(equals + 1)))}, place, {}};
}

df_status failure(df_status status, const char* message) {
  last_error = printable(message, "\n\t");
  return status;
}

}  // namespace

df_status guarded(const std::function<void()>& body) {
  try {
    body();
    return DF_OK;
  } catch (const UsageError& error) {
    return failure(DF_USAGE, error.what());
  } catch (const DeviceError& error) {
    return failure(DF_DEVICE_ERROR, error.what());
  } catch (const Cancelled& error) {
    return failure(DF_CANCELLED, error.what());
  } catch (const NotConverged& error) {
    return failure(DF_NOT_CONVERGED, error.what());
  } catch (const std::bad_alloc&) {
    return failure(DF_NO_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failure(DF_ERROR, error.what());
  } catch (...) {
    return failure(DF_ERROR, "a callback threw an exception");
  }
}

df_status CallbackObserver::guarded(const std::function<void()>& body) {
  caller_ = std::this_thread::get_id();
  cancelled_ = false;
  since_progress_call_.reset();
  activity_ = "starting";
  fraction_ = 0;
  const df_status status = api::guarded(body);
  // A warning's callback may itself call the library.
  const std::string error = last_error;
  const df_status delivery = api::guarded([&] { deliver(); });
  if (status == DF_OK) return delivery;
  last_error = error;
  return status == DF_ERROR && cancelled_ ? DF_CANCELLED : status;
}

void CallbackObserver::deliver() const {
  std::vector<std::string> waiting;
  {
    const std::lock_guard lock(mutex_);
    waiting.swap(warnings_);
  }
  for (const std::string& message : waiting) {
    if (callbacks.warning != nullptr) callbacks.warning(callbacks.user, message.c_str());
  }
}

void CallbackObserver::warn(const std::string& message) {
  const std::lock_guard lock(mutex_);
  warnings_.push_back(printable(message, "\n\t"));
}

void CallbackObserver::progress(std::string_view activity, double fraction) {
  if (std::this_thread::get_id() != caller_) return;
  activity_ = activity;
  fraction_ = fraction;
  cancelled();
}

bool CallbackObserver::cancelled() const {
  if (std::this_thread::get_id() != caller_ || cancelled_) return cancelled_;
  deliver();
  constexpr double kPause = 0.02;  // seconds; a callback may have to wait for Python's GIL
  if (since_progress_call_ && since_progress_call_->seconds() < kPause) return false;
  since_progress_call_.emplace();
  if (callbacks.progress != nullptr &&
      callbacks.progress(callbacks.user, activity_.c_str(), fraction_) != 0)
    cancelled_ = true;
  return cancelled_;
}

std::vector<std::string> strings(const char* const* list) {
  std::vector<std::string> all;
  for (; list != nullptr && *list != nullptr; ++list) all.emplace_back(*list);
  return all;
}

std::vector<Options> read_keys(const char* const* keys,
                               std::initializer_list<std::string_view> types) {
  constexpr std::string_view kForCfgs =
      "name from warm_start field surface surface_range scale add_units radii element_radii "
      "binding";
  const auto spelling = [](std::string_view type, const Option& option) {
    return option.qualified ? fmt::format("{}.{}", type, option.key) : option.key;
  };
  std::vector<Section> sections;
  std::vector<std::string> known{"gpu_index"};
  for (const std::string_view type : types) {
    sections.push_back({std::string(type), {fmt::format("[{}]", type)}, {}});
    for (const Option& option : find_section_type(type)->options) {
      if (!option.names_files() && !is_among(option.key, kForCfgs))
        known.push_back(spelling(type, option));
    }
  }
  for (const std::string& item : strings(keys)) {
    const Entry entry = parse_assignment(item);
    if (std::ranges::count(known, entry.key) == 0)
      entry.place.fail("there is no key {} here{}", quote(entry.key), suggestion(entry.key, known));
    for (Section& section : sections) {
      for (const Option& option : find_section_type(section.type)->options) {
        if (spelling(section.type, option) == entry.key)
          section.set({option.key, entry.values, entry.place, {}});
      }
    }
  }
  std::vector<Options> options;
  options.reserve(sections.size());
  for (const Section& section : sections)
    options.emplace_back(section, find_section_type(section.type)->options);
  return options;
}

DeviceRequest request_for(int index) {
  return index == DF_AUTO ? request_of_environment().value_or(DeviceRequest())
                          : DeviceRequest{.rows = {std::max(index, -1)}};
}

DeviceRequest requested_device(const char* const* keys) {
  Section given;
  for (const std::string& item : strings(keys)) given.set(parse_assignment(item));
  const Entry* entry = given.find("gpu_index");
  return entry != nullptr ? parse_device_request(entry->values[0], entry->place)
                          : request_for(df_gpu_index);
}

DeviceRequest requested_device(const Options& net) {
  if (const int index = df_gpu_index;
      (index != DF_AUTO || request_of_environment()) && !net.overridden("gpu_index"))
    return request_for(index);
  return parse_device_request(net.text("gpu_index"), net.place("gpu_index"));
}

RuntimeSettings default_settings(Observer& observer) {
  return {TuningData(registry().tuning, {}, observer), {}};
}

df_shape public_shape(const Shape& shape) {
  return {shape.channels, shape.space[0], shape.space[1], shape.space[2], shape.axes};
}

}  // namespace darkfield::api

const char* df_last_error() {
  return darkfield::api::last_error.c_str();
}

const char* df_version() {
  static const std::string text(darkfield::version());
  return text.c_str();
}

void df_set_callbacks(df_message_callback warning, df_progress_callback progress, void* user) {
  darkfield::api::callbacks = {warning, progress, user};
}
