// The kind of job that fits atoms to a potential.
#pragma once

#include "job/job.hpp"

namespace darkfield {

const JobKind& fit_kind();

}  // namespace darkfield
