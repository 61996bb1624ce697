// The files and overrides of a command line, and the keys that they go to.
#pragma once

#include "net/job.hpp"

namespace darkfield {

// Whether something other than a folder has this name.
bool is_file(const Path& path);

// Each of `arguments` is a file or KEY=VALUE.
void fold_arguments(std::span<const std::string> arguments, Job& job);

}  // namespace darkfield
