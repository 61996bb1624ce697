#include "app/domains.hpp"

#include "base/embedded.hpp"
#include "contacts/contacts.hpp"
#include "device/trial.hpp"
#include "field/field.hpp"
#include "fit/charge_fit.hpp"
#include "nn/nn.hpp"
#include "train/optimizer.hpp"

namespace darkfield {

const Registry& registry() {
  static const Registry all = [] {
    Registry made;
    made.add_checks({{"gemm", 1e-5, {selftest::check_gemm}},
                     {"optimizers", 1e-5, {selftest::check_optimizers}}});
    made.benchmarks = app_benchmarks();
    made.pipeline.add(atoms_stage());
    register_field(made);
    register_contacts(made);
    register_networks(made);
    made.kinds.push_back(&fit_kind());
    return made;
  }();
  return all;
}

std::vector<const JobKind*> job_kinds() {
  std::vector<const JobKind*> kinds = registry().kinds;
  kinds.insert(kinds.begin(), &registry().pipeline);
  return kinds;
}

const SectionType* find_section_type(std::string_view name) {
  for (const JobKind* kind : job_kinds()) {
    if (const SectionType* type = kind->find_section(name)) return type;
  }
  return nullptr;
}

std::vector<std::string> bundled_jobs() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name.starts_with("cfg/")) names.push_back(Path(file.name).stem().string());
  }
  return names;
}

std::optional<std::string_view> bundled_job(std::string_view name) {
  return embedded_file("cfg/" + std::string(name) + ".cfg");
}

}  // namespace darkfield
