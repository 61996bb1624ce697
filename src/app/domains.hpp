// The program as a whole: every domain that it is built with.
#pragma once

#include "job/registry.hpp"

namespace darkfield {

const Registry& registry();

// The pipeline, and then the other kinds of job.
std::vector<const JobKind*> job_kinds();
// In the first kind that has a section of this name or alias.
const SectionType* find_section_type(std::string_view name);

std::vector<std::string> bundled_jobs();
std::optional<std::string_view> bundled_job(std::string_view name);

}  // namespace darkfield
