// The stages of a fit: from control files, or the standard ones, with the user's constraints.
#pragma once

#include <optional>

#include "base/observer.hpp"
#include "fit/io/resp_control.hpp"
#include "fit/solver/constraints.hpp"
#include "fit/solver/least_squares.hpp"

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

// One step of a fit: a restraint, and the constraints that apply during it.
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

  // The atoms of each required constraint that is a plain sum of several charges.
  std::vector<AtomGroup> summed_groups() const;

  struct Problem {
    ConstraintSet constraints;
    Restraint restraint;
  };
  // Contradictions are an Error.
  Problem problem(std::span<const Species> molecules, StartingCharges start,
                  Observer& observer) const;
};

// resp gives every geometry charges of its own, and ties them. Here the geometries that every stage
// ties atom by atom are one species, so the equations do not grow with the conformers.
struct ControlLayout {
  explicit ControlLayout(std::span<const RespControl* const> controls);

  std::size_t charge_of(const RespControl::Atom& atom) const {
    return species[species_of[atom.molecule]].first + atom.index;
  }

  std::vector<Species> species;
  std::vector<std::size_t> species_of;  // for each of the files' molecules
};

class FitSystem;

// `total` applies to sections with charge=auto; without it, their total charge is free.
std::vector<FitStage> plan_stages(const FitSystem& system, const std::optional<Constraint>& total);

}  // namespace darkfield
