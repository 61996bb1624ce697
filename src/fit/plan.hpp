// What a job asks of a fit, as plain data.
#pragma once

#include "field/pair_law.hpp"
#include "fit/bonds.hpp"
#include "fit/io/resp_control.hpp"
#include "fit/reference/conformers.hpp"

namespace darkfield {

// One [restraint] section.
struct RestraintPlan {
  struct Group {
    AtomGroup atoms;
    std::optional<double> charge;
    std::string name;  // as it was written, such as "sum=1-6:0"
    Place place;
  };
  enum class Total { automatic, free, given };

  // For one stage or the standard two. With control files, they replace the files' own.
  std::vector<double> strengths;
  double width = 0.1;
  bool hydrogens_free = true;
  bool symmetry = true;
  std::vector<RespControl> controls;

  // These hold in every stage.
  Total total = Total::automatic;
  double total_charge = 0;
  std::vector<Group> equal;
  std::vector<Group> sums;
  std::vector<Group> frozen;
};

struct FitPlan {
  ReferenceFiles reference;
  PairLaw law;  // in Hartree/e
  std::vector<std::uint8_t> elements;
  Path initial;  // a file of starting charges
  std::vector<RestraintPlan> restraints;
};

}  // namespace darkfield
