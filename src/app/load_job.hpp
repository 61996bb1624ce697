// From a request to a job. Its kind is chosen here, once.
#pragma once

#include "job/job.hpp"

namespace darkfield {

// Checks every key and join. A bundled job gives way to the cfg of the checkpoint or the weights
// that it goes on with.
Job load_job(JobRequest request, Observer& observer);

}  // namespace darkfield
