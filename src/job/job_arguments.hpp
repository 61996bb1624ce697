// The files and overrides of a command line, and the keys that they go to.
#pragma once

#include "job/job.hpp"

namespace darkfield {

// Whether something other than a folder has this name.
bool is_file(const Path& path);

// Each of `arguments` is a file or KEY=VALUE. An override that has no effect is a UsageError;
// with `only_checks`, the keys of training count as having one.
void fold_arguments(std::span<const std::string> arguments, Job& job, bool only_checks);

}  // namespace darkfield
