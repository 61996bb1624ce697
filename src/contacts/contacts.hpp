// What the contact solver adds to the program.
#pragma once

#include "job/registry.hpp"

namespace darkfield {

void register_contacts(Registry& registry);

std::vector<Benchmark> contact_benchmarks();
namespace selftest {
std::vector<Check> contact_checks();
}

}  // namespace darkfield
