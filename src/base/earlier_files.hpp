// Protects the files that already exist under names that Darkfield, not the user, has chosen.
#pragma once

#include "base/input_file.hpp"

namespace darkfield {

// Records the file's size and modification time in an extended attribute, if its file system has
// those. Any later edit invalidates the record.
void mark_as_own_output(const Path& path);
// Whether Darkfield wrote the file, and nothing has changed it since.
bool is_own_output(const Path& path);

// Renames an existing file to NAME.old, after an earlier NAME.old has moved to the first free
// NAME.old.N. Returns the new name, or an empty path if there was no file.
Path set_aside(const Path& path);

}  // namespace darkfield
