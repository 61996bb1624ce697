// The steps from a parsed cfg to a job: job_arguments.cpp, graph.cpp and stray_keys.cpp.
#pragma once

#include "job/job.hpp"

namespace darkfield {

// Whether something other than a folder has this name.
bool is_file(const Path& path);

// Sets the keys that the request's arguments name. An override that has no effect is a UsageError.
void fold_arguments(Job& job);

// Sets each layer's inputs. A type mismatch is an Error that cites both cfg lines.
void connect_layers(Job& job);

// Published cfgs carry keys that no program reads. Such a key is dropped with a warning,
// unless it looks like a misspelt or misplaced key that has an effect: that is an Error.
void drop_stray_keys(Job& job, Observer& observer);

}  // namespace darkfield
