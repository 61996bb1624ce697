// One step of a fit: a restraint, and the constraints that hold during it.
#pragma once

#include <optional>

#include "base/observer.hpp"
#include "fit/solver/constraints.hpp"
#include "fit/solver/restraint.hpp"

namespace darkfield {

// One molecule's share of a fit's charges. All of its conformers have the same ones.
struct Species {
  std::size_t first = 0;  // the index of its first charge
  std::vector<std::uint8_t> elements;
  std::vector<Vec3> positions = {};  // of its first conformer
  std::size_t conformers = 0;

  std::size_t size() const { return elements.size(); }
  AtomGroup charges() const;
};

// What each charge is before a stage, where that is known.
using StartingCharges = std::vector<std::optional<double>>;

struct FitStage {
  struct Held {
    std::size_t charge;
    std::string name;
  };

  double strength = 0;  // for each conformer
  double width = 0.1;
  bool harmonic = false;  // towards the starting charges
  bool hydrogens_free = true;

  std::vector<Constraint> required;
  std::vector<Held> held;             // at their starting charges
  std::vector<Constraint> preferred;  // dropped with a warning if they contradict earlier ones

  bool starts_from_zero = false;
  std::vector<AtomGroup> averaged;  // start from their mean

  struct Problem {
    ConstraintSet constraints;
    Restraint restraint;
  };
  // Contradictions are an Error.
  Problem problem(std::span<const Species> molecules, StartingCharges start,
                  Observer& observer) const;
};

}  // namespace darkfield
