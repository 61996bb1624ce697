// The kind of job that an APBS deck is.
#pragma once

#include "job/job.hpp"

namespace darkfield::apbs {

const JobKind& deck_kind();

}  // namespace darkfield::apbs
