#include "nn/ops/molecule_grids.hpp"

#include "base/readable.hpp"
#include "field/coulomb/coulomb_options.hpp"
#include "field/field.hpp"
#include "nn/layer.hpp"

namespace darkfield {
namespace {

void refuse_keys(const Options& options, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (options.given(key)) options.place(key).fail("{} has no effect in a network", key);
  }
}

Layer batch_atoms(const LayerSetup& setup) {
  const Options& options = setup.options;
  refuse_keys(options, {"frames", "select", "align", "molecule", "check_order"});
  if (setup.index != 0) options.place().fail("a network takes one [atoms], as its first layer");
  MoleculeInput& input = setup.model.molecules.value();
  input.files = options.files("file");
  input.center = options.flag("center");
  input.turn = options.flag("rotate");
  input.shift = options.real("shift");
  input.turns = options.integer("turns");
  return {{"a molecule"}};
}

Layer batch_grid(const LayerSetup& setup) {
  const Options& options = setup.options;
  refuse_keys(options, {"like", "margin"});
  if (!options.given("size"))
    options.place().fail("in a network, [grid] needs size=, the same for every molecule");
  const auto [x, y, z] = options.triple("size");
  Grid grid = centred_grid({{}, {}}, {std::size_t(x), std::size_t(y), std::size_t(z)},
                           options.triple("spacing"));
  if (options.given("origin")) grid.origin = options.triple("origin");
  check_grid(grid);
  setup.model.molecules->box = grid.box();
  return {{readable_size(grid.size) + " points"}, {}, grid};
}

Layer batch_coulomb(const LayerSetup& setup) {
  refuse_keys(setup.options, {"add", "add_units", "surface", "surface_range"});
  const Grid& grid = input_grid(setup);
  PairLaw law = read_law(setup.options);
  law.scale *= setup.options.real("scale");
  return tensor_layer(setup, node::Coulomb{grid, law}, {0}, {1, 1, grid.size, 3});
}

// The stage's keys, so that a cfg reads the same in both kinds of job. [net] takes all files.
LayerType with_keys_of(const SectionType& stage, Layer (*make)(const LayerSetup&)) {
  LayerType type{stage, make};
  for (Option& option : type.options) option.claim = nullptr;
  if (type.output == Field::kName) type.output = Tensor::kName;
  return type;
}

}  // namespace

std::vector<LayerType> molecule_layers() {
  return {with_keys_of(atoms_stage(), batch_atoms), with_keys_of(grid_stage(), batch_grid),
          with_keys_of(coulomb_stage(), batch_coulomb)};
}

const Grid& input_grid(const LayerSetup& setup) {
  return (*std::ranges::find_if(setup.inputs,
                                [](const Layer* input) { return input->grid.has_value(); }))
      ->grid.value();
}

}  // namespace darkfield
