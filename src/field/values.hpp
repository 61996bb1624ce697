// The values that pass between the stages of a potential pipeline.
#pragma once

#include "base/units.hpp"
#include "field/map.hpp"
#include "field/pair_law.hpp"
#include "field/targets.hpp"
#include "io/maps/grid_axes.hpp"
#include "molecule/atoms_stage.hpp"

namespace darkfield {

class Riders;

struct TargetsValue {
  static constexpr std::string_view kName = "targets";

  Targets targets;
  bool on_atoms = false;           // target i is atom i
  const Riders* riders = nullptr;  // if the targets move with some atoms
  // Tells a grid of an output, so that it can take axes and an origin that the format holds. Only
  // to be called while outputs are opened.
  std::function<void(const Output&)> suit_output = {};
  bool is_fixed = false;  // a grid that is the user's own, and need not cover a cell
  MapPeriod period = {};  // of a grid's values: in the present frame, and at the end of their mean
};

struct IonSpecies {
  std::string_view name;
  int charge;
  float radius;  // Å
};

struct Ion : IonSpecies {
  Vec3 position;
  std::vector<std::uint32_t> replaces = {};  // the atoms of a water, its oxygen first
};

struct ElectricUnit {
  std::string name;
  double scale = 1;  // from the potential's unit per Å
};

// The solute of a potential that no pair law gives, for pictures.
class SolvedSolute {
 public:
  virtual ~SolvedSolute() = default;
  // In the present frame, with the radii of the solve.
  virtual const Atoms& atoms() = 0;
  // Those radii, for all the atoms of the field's source.
  virtual const std::vector<float>& radii() const = 0;
  virtual double probe_radius() const = 0;
  // That frame's potential, in the field's unit.
  virtual void sample(Scheduler& scheduler, const Targets& targets, std::span<float> values) = 0;
};

// A potential at some targets.
struct Field {
  static constexpr std::string_view kName = "a potential";

  const AtomsValue& source;
  const TargetsValue& where;
  PairLaw law;
  PotentialUnit unit;
  double temperature;
  std::string medium;  // such as "ε = 80, 0.15 M salt"

  // How a picture colours the surface: by the map's own law or by ε = 4r, and over what range.
  bool surface_by_map;
  double surface_range;

  double tolerance = 1e-4;
  Map* values = nullptr;
  // For the constructor of a later stage that will not read `values`, so that they are not summed.
  std::function<void()> forgo_values = {};
  // If it is set, `law` holds only for charges that are added in the solvent.
  SolvedSolute* solved = nullptr;
  bool has_addend = false;  // the values include a stored map's
  // The ions whose potential the values include, in the order placed; null before any [ions] stage.
  // The list is filled only when those stages run, so planning uses `planned_ion_charge`.
  const std::vector<Ion>* ions = nullptr;
  double planned_ion_charge = 0;
  bool ions_follow_solute = false;  // in a file of atoms

  // Minus the gradient, as x, y and z for each scattered target; empty if it is not computed.
  std::span<const float> electric = {};
  ElectricUnit electric_unit = {};
  std::span<const float> forces = {};  // likewise, at the atoms, in the energy's unit per Å
  // For each target that is a bond, the field along it, and its spread over the frames.
  std::span<const float> along = {};
  std::span<const float> along_deviation = {};

  MapPeriod period() const { return has_addend ? MapPeriod() : where.period; }

  std::vector<Vec3> ion_sites() const {
    std::vector<Vec3> sites;
    if (ions == nullptr) return sites;
    sites.reserve(ions->size());
    for (const Ion& ion : *ions) sites.push_back(ion.position);
    return sites;
  }
};

}  // namespace darkfield
