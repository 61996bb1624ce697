// Guards against overwriting an existing file whose name Darkfield, not the user, has chosen.
#pragma once

#include "base/input_file.hpp"

namespace darkfield {

// For an output that is named after an input. Records the file's size and modification time in an
// extended attribute, if its file system has those. Any later edit invalidates the record.
void mark_as_own_output(const Path& path);
// Whether Darkfield wrote the file, and nothing has changed it since.
bool is_own_output(const Path& path);

void rename_file(const Path& from, const Path& to);
// The first of STEM.old1EXTENSION, STEM.old2EXTENSION and so on that does not exist.
Path free_old_name(const Path& path);
// False if either cannot be read.
bool have_same_bytes(const Path& a, const Path& b);

}  // namespace darkfield
