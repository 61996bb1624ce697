// What the contact solver adds to the program.
#pragma once

#include "job/registry.hpp"

namespace darkfield {

void register_contacts(Registry& registry);

StageType constraints_stage();
StageType pgs_stage();
std::vector<Benchmark> contact_benchmarks();
namespace selftest {
std::vector<Check> contact_checks();
}

}  // namespace darkfield
