#include "app/registry.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/embedded.hpp"
#include "base/text.hpp"
#include "fit/fit_sections.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

std::vector<LayerType> all_types() {
  return {
      atoms_layer(),    grid_layer(),           points_layer(),        coulomb_layer(),
      ions_layer(),     density_layer(),        convolutional_layer(), connected_layer(),
      maxpool_layer(),  avgpool_layer(),        sumpool_layer(),       route_layer(),
      shortcut_layer(), scale_channels_layer(), sam_layer(),           upsample_layer(),
      reorg_layer(),    crop_layer(),           softmax_layer(),       dropout_layer(),
      cost_layer(),     yolo_layer(),           region_layer(),        constraints_layer(),
      pgs_layer(),      kernel_layer(),
  };
}

std::vector<LayerType> with_common_keys(std::vector<LayerType> types) {
  for (LayerType& type : types) {
    type.options.push_back(
        {"name", Type::text, "", "Names the layer, for from= and for overrides."});
    if (type.joins == Joins::layers || type.joins == Joins::previous_and_from) {
      type.options.push_back(
          {type.joins == Joins::layers ? "layers" : "from", Type::text, "",
           "Earlier layers by name or index, separated by commas; -1 is the one before."});
    }
    if (type.inputs.empty() || type.joins != Joins::by_type) continue;
    type.options.push_back({"from", Type::text, "",
                            "Input layers by name or index, separated by commas; -1 is the one "
                            "before. By default, the nearest earlier value of each type."});
  }
  return types;
}

std::recursive_mutex registered_mutex;

std::deque<LayerType>& registered_types() {
  static std::deque<LayerType> types;
  return types;
}

}  // namespace

const std::vector<LayerType>& layer_types() {
  static const std::vector<LayerType> types = with_common_keys(all_types());
  return types;
}

const std::vector<LayerType>& fit_layer_types() {
  static const std::vector<LayerType> types = with_common_keys(fit_sections());
  return types;
}

const LayerType* find_layer_type(std::string_view name) {
  const auto found = std::ranges::find_if(layer_types(), [&](const LayerType& type) {
    return type.name == name || (!name.empty() && type.alias == name);
  });
  if (found != layer_types().end()) return &*found;
  const std::lock_guard lock(registered_mutex);
  const auto own = std::ranges::find(registered_types(), name, &LayerType::name);
  return own == registered_types().end() ? nullptr : &*own;
}

void register_layer_type(LayerType type) {
  const std::lock_guard lock(registered_mutex);
  if (type.name.empty() || !std::ranges::all_of(type.name, [](char c) {
        return is_letter(c) || is_digit(c) || c == '_';
      }))
    fail<UsageError>("a layer's name has letters, digits and _, unlike {}", quote(type.name));
  const bool is_fits = std::ranges::count(fit_layer_types(), type.name, &LayerType::name) > 0;
  if (find_layer_type(type.name) != nullptr || is_fits || type.name == "net" ||
      type.name == "network")
    fail<UsageError>("there already is a section [{}]", type.name);
  registered_types().push_back(with_common_keys({std::move(type)})[0]);
}

std::optional<std::string_view> lacking_feature(std::string_view section) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kLacking{{
      {"rnn gru lstm crnn conv_lstm history", "recurrent layers"},
      {"detection local", "the layers of YOLOv1"},
      {"reorg3d", "reorg3d, which is not reorg"},
      {"activation batchnorm contrastive deconv deconvolutional empty gaussian_yolo implicit "
       "implicit_add implicit_mul iseg "
       "l2norm local_avg local_avgpool logistic lrn normalization silence",
       "this layer"},
  }};
  std::vector<std::string_view> names;
  for (const auto& [list, feature] : kLacking) {
    split_words(list, names);
    if (std::ranges::count(names, section) > 0) return feature;
  }
  return std::nullopt;
}

std::string_view value_name(ValueType type) {
  constexpr std::array kNames{"atoms", "targets", "a tensor", "constraints"};
  return kNames.at(static_cast<std::size_t>(type));
}

std::vector<std::string> bundled_jobs() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name.starts_with("cfg/")) names.push_back(Path(file.name).stem().string());
  }
  return names;
}

std::optional<std::string_view> bundled_job(std::string_view name) {
  return embedded_file("cfg/" + std::string(name) + ".cfg");
}

}  // namespace darkfield
