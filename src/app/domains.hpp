// The registry of every domain that the program is built with, and the bundled jobs.
#pragma once

#include "job/registry.hpp"

namespace darkfield {

const Registry& registry();
// The registry's benchmarks that belong to no one domain.
std::vector<Benchmark> app_benchmarks();

// The pipeline, and then the other kinds of job.
std::vector<const JobKind*> job_kinds();
// Searches those kinds in order for a section's name or alias. Null if none has it.
const SectionType* find_section_type(std::string_view name);

std::vector<std::string> bundled_jobs();
std::optional<std::string_view> bundled_job(std::string_view name);

}  // namespace darkfield
