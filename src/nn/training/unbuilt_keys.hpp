// Darknet's keys of training that Darkfield does not implement.
#pragma once

#include "job/job.hpp"

namespace darkfield {

// A key that would change the loss, the update or the samples is an Error. Random colours and
// angles only add variety, so training goes on without them, and warns.
void check_unbuilt_keys(const Job& job, Observer& observer);

}  // namespace darkfield
