// Solves what a deck asks for, and writes its maps.
#pragma once

#include "job/job.hpp"

namespace darkfield::apbs {

// `job` has one layer, [apbs].
std::unique_ptr<Run> plan_deck_run(const Job& job, const RunSetup& setup);

}  // namespace darkfield::apbs
