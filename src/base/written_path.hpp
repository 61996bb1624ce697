// Resolving a path that is written inside another file.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/input_file.hpp"

namespace darkfield {

// `written` without the quotes and backslashes that Windows puts in a path.
Path portable_path(std::string_view written);

// Looks in each of `folders`, for `written` as it stands and then for its portable form.
// An empty folder is the working directory.
std::optional<Path> find_written_path(std::string_view written, std::span<const Path> folders);

}  // namespace darkfield
