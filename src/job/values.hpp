// What flows between layers. A value belongs to the layer that makes it, and changes each frame.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/atoms.hpp"
#include "base/error.hpp"
#include "base/memory.hpp"
#include "base/units.hpp"
#include "field/pair_law.hpp"
#include "field/targets.hpp"
#include "nn/shape.hpp"

namespace darkfield {

struct AtomsValue {
  Atoms atoms;
  std::size_t frames = 1;
  std::string title;  // the names of its files
};

struct TargetsValue {
  Targets targets;
  bool on_atoms = false;  // target i is atom i
  // While outputs are claimed: moves a grid to whole voxels from zero. Empty if a key has fixed it.
  std::function<void()> move_to_lattice = {};
};

struct Ion {
  Vec3 position;
  std::string_view name;
  int charge;
  float radius;  // Å
};

// What a tensor means when it is a potential.
struct Field {
  const AtomsValue& source;
  const TargetsValue& where;
  PairLaw law;
  PotentialUnit unit;
  double temperature;
  std::string medium;  // such as "ε = 80, 0.15 M salt"

  // How a picture colours the surface: by the map's own law or by ε = 4r, and over what range.
  bool surface_by_map;
  double surface_range;

  // The ions whose potential the values include, in the order placed; null before any [ions] layer.
  // They are known only once those layers have run, but planning needs the charge they are to
  // bring.
  const std::vector<Ion>* ions = nullptr;
  double planned_ion_charge = 0;
  bool ions_follow_solute = false;  // in a file of atoms

  // Minus the gradient, as x, y and z for each scattered target; empty if it is not computed.
  std::span<const float> electric = {};

  std::vector<Vec3> ion_sites() const {
    std::vector<Vec3> sites;
    if (ions == nullptr) return sites;
    sites.reserve(ions->size());
    for (const Ion& ion : *ions) sites.push_back(ion.position);
    return sites;
  }
};

struct Tensor {
  Shape shape;
  HostArray<float> values;  // empty until its layer is prepared
  std::optional<Field> field;

  // A model's tensor is a node of its graph, and never has values on the host.
  std::optional<std::size_t> node = {};
  bool is_head = false;
  struct Origin {
    std::string name;  // such as "layer 3 maxpool"
    Place place;
    Place channels_place = {};  // of the key that sets its channels, if one does
  } origin = {};
};

struct ConstraintsValue;  // contacts/constraints_value.hpp

enum class ValueType { atoms, targets, tensor, constraints };
using Value =
    std::variant<const AtomsValue*, const TargetsValue*, const Tensor*, const ConstraintsValue*>;

}  // namespace darkfield
