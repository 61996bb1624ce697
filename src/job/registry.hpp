// What the domains add to the program. app/domains.cpp fills the one instance.
#pragma once

#include "device/selftest.hpp"
#include "job/benchmark.hpp"
#include "job/pipeline.hpp"

namespace darkfield {

struct Registry {
  // A check whose name is already there becomes another part of that one.
  void add_checks(const std::vector<selftest::Check>& more) {
    for (const selftest::Check& check : more) {
      const auto known = std::ranges::find(checks, check.name, &selftest::Check::name);
      if (known == checks.end()) {
        checks.push_back(check);
      } else {
        known->parts.insert(known->parts.end(), check.parts.begin(), check.parts.end());
      }
    }
  }

  PipelineKind pipeline;
  std::vector<const JobKind*> kinds;  // besides `pipeline`; a later one is tried first
  TuningKeys tuning;
  std::vector<selftest::Check> checks;
  std::vector<Benchmark> benchmarks;
};

}  // namespace darkfield
