// [density]: a channel of Gaussians for each group of elements.
#include "base/elements.hpp"
#include "base/text.hpp"
#include "field/values.hpp"
#include "nn/layer.hpp"
#include "nn/ops/molecule_grids.hpp"

namespace darkfield {
namespace {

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
  return tensor_layer(setup, node::Density{grid, setup.options.real("radius"), channels}, {0},
                      {1, groups.size(), grid.size, 3});
}

}  // namespace

LayerType density_layer() {
  return {{"density",
           "For each group of elements, the sum of exp(-r²/radius²) over its atoms.",
           {AtomsValue::kName, TargetsValue::kName},
           Tensor::kName,
           "",
           {{"elements", Option::Type::text, "H,C,N,O,S+P,F,Cl,Br+I",
             "The groups, separated by commas; + joins elements, and * is any."},
            {"radius", Option::Type::real, "1.095445", "In Å. The default's square is 1.2.", 0.01,
             100}}},
          make_density};
}

}  // namespace darkfield
