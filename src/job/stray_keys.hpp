// Unknown keys in [net] and in darknet's sections.
#pragma once

#include "job/job.hpp"

namespace darkfield {

// Published cfgs carry keys that darknet itself never reads. Such a key is dropped with a warning,
// unless it looks like a misspelt or misplaced key that has an effect: that is an Error.
void drop_stray_keys(Job& job, Observer& observer);

}  // namespace darkfield
