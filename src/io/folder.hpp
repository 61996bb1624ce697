// The files in a folder and its subfolders.
#pragma once

#include <vector>

#include "base/input_file.hpp"

namespace darkfield {

// Sorted by the bytes of their names, without hidden entries or macOS's __MACOSX.
std::vector<Path> subfolders_of(const Path& folder);

// The files that `wanted` accepts: the folder's own, sorted likewise, then those of each subfolder.
// Darkfield's own outputs in subfolders are skipped, so that a job may write there again.
std::vector<Path> files_under(const Path& folder, bool (*wanted)(const Path&));

}  // namespace darkfield
