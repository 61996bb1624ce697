#include "contacts/contacts.hpp"

#include "contacts/solver/tuning.hpp"

namespace darkfield {

void register_contacts(Registry& registry) {
  registry.pipeline.add(constraints_stage());
  registry.pipeline.add(pgs_stage());
  registry.tuning.add<SolverTuning>();
  registry.add_checks(selftest::contact_checks());
  std::ranges::copy(contact_benchmarks(), std::back_inserter(registry.benchmarks));
}

}  // namespace darkfield
