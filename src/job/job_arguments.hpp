// The files and overrides of a command line, and the keys that they go to.
#pragma once

#include "job/job.hpp"

namespace darkfield {

// Whether something other than a folder has this name.
bool is_file(const Path& path);

// Sets the keys that the request's arguments name. An override that has no effect is a UsageError.
void fold_arguments(Job& job);

}  // namespace darkfield
