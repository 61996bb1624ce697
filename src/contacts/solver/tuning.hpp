// The tuning of the constraint solver.
#pragma once

#include "device/tuning.hpp"

namespace darkfield {

struct SolverTuning {
  static constexpr std::string_view kOpenClOnly = "pgs_lanes pgs_group";
  static OptionTable options() {
    using Type = Option::Type;
    return {
        {"pgs_lanes", Type::integer, "8",
         "Bundles of constraint rows that lie side by side in a device's memory; a power of two.",
         1, 256},
        {"pgs_group", Type::integer, "64", "Work-items in a group of the solver; a power of two.",
         1, 1024},
        {"pgs_domain_rows", Type::integer, "2048",
         "Small islands go to one thread or work-group until it has about this many rows.", 1, 1e9},
        {"pgs_shared_rows", Type::integer, "16384",
         "An island with more rows is shared among all threads or work-groups.", 0, 1e9},
    };
  }
  explicit SolverTuning(const Options& given)
      : lanes(power_of_two(given, "pgs_lanes")),
        group(power_of_two(given, "pgs_group")),
        domain_rows(given.integer("pgs_domain_rows")),
        shared_rows(given.integer("pgs_shared_rows")) {}

  std::size_t lanes, group, domain_rows, shared_rows;
};

}  // namespace darkfield
