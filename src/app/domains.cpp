#include "app/domains.hpp"

#include "app/benchmarks.hpp"
#include "contacts/contacts.hpp"
#include "field/checks.hpp"
#include "field/tuning.hpp"
#include "nn/reference.hpp"
#include "train/checks.hpp"

namespace darkfield {

const Registry& registry() {
  static const Registry all = [] {
    Registry made;
    made.add_checks({{"gemm", 1e-5, {selftest::check_gemm}},
                     {"optimizers", 1e-5, {selftest::check_optimizers}}});
    made.tuning.add<FieldTuning>();
    made.add_checks(selftest::field_checks());
    register_contacts(made);
    made.tuning.add<NetworkTuning>();
    made.add_checks(selftest::tensor_checks());
    made.add_checks(selftest::training_checks());
    register_benchmarks(made);
    return made;
  }();
  return all;
}

}  // namespace darkfield
