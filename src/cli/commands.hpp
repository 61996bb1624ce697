// The commands, and what they share. Each returns the exit status.
#pragma once

#include "app/domains.hpp"
#include "cli/arguments.hpp"
#include "cli/console.hpp"
#include "device/gpu_index.hpp"
#include "device/runtime.hpp"

namespace darkfield::cli {

int run_command(const Arguments& arguments, Console& console);
int train_command(const Arguments& arguments, Console& console);
int check_command(const Arguments& arguments, Console& console);
int devices_command(const Arguments& arguments, Console& console);
int selftest_command(const Arguments& arguments, Console& console);
int bench_command(const Arguments& arguments, Console& console);
int help_command(const Arguments& arguments, Console& console);

// From --tune and --dump-kernels.
RuntimeSettings runtime_settings(const Arguments& arguments, Observer& observer);
// From -i or -nogpu, else from DARKFIELD_GPU_INDEX, else `otherwise`.
DeviceRequest device_request(const Arguments& arguments, const DeviceRequest& otherwise);

}  // namespace darkfield::cli
