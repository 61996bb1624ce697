#include "nn/ops/molecule_grids.hpp"

#include "base/readable.hpp"
#include "field/coulomb/coulomb_options.hpp"
#include "job/planning_layer.hpp"
#include "nn/tensor_layer.hpp"

namespace darkfield {
namespace {

void refuse_keys(const Options& options, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (options.given(key)) options.place(key).fail("{} has no effect in a network", key);
  }
}

}  // namespace

std::unique_ptr<Layer> batch_atoms(const LayerSetup& setup) {
  const Options& options = setup.options;
  refuse_keys(options, {"frames", "select", "align", "molecule", "check_order"});
  if (!setup.label.starts_with("0 "))
    options.place().fail("a network takes one [atoms], as its first layer");
  MoleculeInput& input = setup.model->molecules.value();
  input.files = options.files("file");
  input.center = options.flag("center");
  input.turn = options.flag("rotate");
  input.shift = options.real("shift");
  input.turns = options.integer("turns");
  return planning_layer(AtomsValue{}, {"a molecule"});
}

std::unique_ptr<Layer> batch_grid(const LayerSetup& setup) {
  const Options& options = setup.options;
  refuse_keys(options, {"like", "margin"});
  if (!options.given("size"))
    options.place().fail("in a network, [grid] needs size=, the same for every molecule");
  const auto [x, y, z] = options.triple("size");
  Grid grid = centred_grid({{}, {}}, {std::size_t(x), std::size_t(y), std::size_t(z)},
                           options.triple("spacing"));
  if (options.given("origin")) grid.origin = options.triple("origin");
  check_grid(grid);
  setup.model->molecules->box = grid.box();
  return planning_layer(TargetsValue{{grid}}, {readable_size(grid.size) + " points"});
}

std::unique_ptr<Layer> batch_coulomb(const LayerSetup& setup) {
  refuse_keys(setup.options, {"add", "add_units", "surface", "surface_range"});
  const Grid& grid = setup.input<TargetsValue>().targets.grid.value();
  PairLaw law = read_law(setup.options);
  law.scale *= setup.options.real("scale");
  return tensor_layer(setup, node::Coulomb{grid, law}, {0}, {1, 1, grid.size, 3});
}

}  // namespace darkfield
