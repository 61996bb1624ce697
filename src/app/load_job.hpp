// From a request to a job. Its kind is chosen here, once.
#pragma once

#include "job/job.hpp"

namespace darkfield {

// Validates every key and every connection between layers. A bundled job's cfg is replaced by the
// one saved with the checkpoint or the weights that the request continues from.
Job load_job(JobRequest request, Observer& observer);

}  // namespace darkfield
