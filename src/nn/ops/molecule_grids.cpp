#include "nn/ops/molecule_grids.hpp"

#include "base/elements.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "field/checks.hpp"
#include "field/coulomb/coulomb_options.hpp"
#include "field/field.hpp"
#include "nn/layer.hpp"
#include "nn/reference.hpp"

namespace darkfield {
namespace {

using namespace selftest;

const Grid& input_grid(const LayerSetup& setup) {
  return (*std::ranges::find_if(setup.inputs,
                                [](const Layer* input) { return input->grid.has_value(); }))
      ->grid.value();
}

void refuse_keys(const Options& options, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (options.given(key)) options.place(key).fail("{} has no effect in a network", key);
  }
}

Layer batch_atoms(const LayerSetup& setup) {
  const Options& options = setup.options;
  refuse_keys(options, {"frames", "select", "align", "cell", "molecule", "check_order"});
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
  refuse_keys(options, {"like", "margin", "axes"});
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
  refuse_keys(setup.options,
              {"add", "add_units", "surface", "surface_range", "boundary", "smearing", "exclude"});
  const Grid& grid = input_grid(setup);
  PairLaw law = read_law(setup.options);
  law.scale *= setup.options.real("scale");
  return tensor_layer(setup, CoulombGrids(grid, law), {0}, {1, 1, grid.size, 3});
}

Layer make_density(const LayerSetup& setup) {
  constexpr std::size_t kMostChannels = 32;
  const Place& place = setup.options.place("elements");
  const std::string text = setup.options.text("elements");
  const std::vector<std::string_view> groups = split(text, ',');
  if (groups.size() > kMostChannels)
    place.fail("elements has more than {} groups; use a second [density]", kMostChannels);
  std::vector<std::uint32_t> channels(kElementCount);
  for (std::size_t channel = 0; channel < groups.size(); ++channel) {
    for (const std::string_view symbol : split(groups[channel], '+')) {
      const std::uint8_t element = element_from_symbol(symbol);
      if (element == 0 && symbol != "*")
        place.fail("{} is not the symbol of an element", quote(symbol));
      for (std::size_t e = 0; e < kElementCount; ++e) {
        if (e != element && symbol != "*") continue;
        channels[e] |= 1U << channel;
        setup.model.molecules->in_densities.set(e);
      }
    }
  }
  const Grid& grid = input_grid(setup);
  return tensor_layer(setup, DensityGrids(grid, setup.options.real("radius"), channels), {0},
                      {1, groups.size(), grid.size, 3});
}

void check_molecule_grids(const TensorTrial& trial) {
  constexpr double kWidth = 1.3;
  const PairLaw& law = kCheckLaws[2];
  const std::array molecules{random_atoms(5, kAtomBox, 6), random_atoms(12, kAtomBox, 7)};
  MoleculeBatch batch;
  Values potential, densities;
  // Atom i is of element i % 3 + 1, whose bits are its channels.
  for (const Atoms& atoms : molecules) {
    for (std::uint32_t i = 0; i < atoms.size(); ++i) {
      const auto [x, y, z] = atoms.positions[i];
      batch.atoms.push_back({{float(x), float(y), float(z)}, float(atoms.charges[i]), i % 3 + 1});
    }
    batch.starts.push_back(batch.atoms.size());
    std::ranges::copy(potentials(atoms, law, {kCheckGrid}), std::back_inserter(potential));
    for (std::size_t at = 0; at < 2 * kCheckGrid.count(); ++at) {
      double& sum = densities.emplace_back();
      for (std::size_t i = 0; i < atoms.size(); ++i) {
        const double r2 = distance_squared(atoms.positions[i], kCheckGrid.point(at / 2));
        if (((i % 3 + 1) >> at % 2 & 1) != 0) sum += std::exp(-r2 / (kWidth * kWidth));
      }
    }
  }
  OpRunner runner(trial.backend());
  runner.work.molecules.atoms.upload(batch.atoms);
  runner.work.molecules.starts.upload(batch.starts);
  std::vector<std::uint32_t> bits{0, 1, 2, 3};
  bits.resize(kElementCount);
  const View one = output(trial, {2, 1, kCheckGrid.size, 3}),
             two = output(trial, {2, 2, kCheckGrid.size, 3});
  runner.forward(CoulombGrids(kCheckGrid, law), {}, one);
  runner.forward(DensityGrids(kCheckGrid, kWidth, bits), {}, two);
  compare(trial, one, potential);
  compare(trial, two, densities);
}

// Reuses a pipeline stage's keys, so a cfg reads the same in both kinds of job. Files on the
// command line all go to [net].
LayerType with_keys_of(const SectionType& stage, Layer (*make)(const LayerSetup&)) {
  LayerType type{stage, make};
  for (Option& option : type.options) option.claim = nullptr;
  if (type.output == Field::kName) type.output = Tensor::kName;
  return type;
}

}  // namespace

Operator molecule_grids_operator() {
  return {{with_keys_of(atoms_stage(), batch_atoms),
           with_keys_of(grid_stage(), batch_grid),
           with_keys_of(coulomb_stage(), batch_coulomb),
           {{"density",
             "For each group of elements, the sum of exp(-r²/radius²) over its atoms.",
             {AtomsValue::kName, TargetsValue::kName},
             Tensor::kName,
             "",
             {{"elements", Option::Type::text, "H,C,N,O,S+P,F,Cl,Br+I",
               "The groups, separated by commas; + joins elements, and * is any."},
              {"radius", Option::Type::real, "1.095445", "In Å. The default's square is 1.2.", 0.01,
               100}}},
            make_density}},
          in_every_storage({{"molecule-grids", 5e-5, check_molecule_grids}})};
}

}  // namespace darkfield
