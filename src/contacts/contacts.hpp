// What the contact solver adds to the program.
#pragma once

#include "config/options.hpp"
#include "contacts/solver/pgs.hpp"
#include "job/registry.hpp"

namespace darkfield {

void register_contacts(Registry& registry);

StageType constraints_stage();
StageType pgs_stage();
std::vector<Benchmark> contact_benchmarks();
namespace selftest {
std::vector<Check> contact_checks();
}

PgsSettings read_pgs_settings(const Options& options, Observer& observer);

}  // namespace darkfield
