#include "nn/trained_keys.hpp"

#include <utility>

#include "base/text.hpp"
#include "job/loading.hpp"
#include "job/resolved_cfg.hpp"

namespace darkfield {
namespace {

// Whether a layer's key changes what given weights compute from a given input.
bool defines_function(const Option& option, std::string_view section) {
  using enum Option::Type;
  if (section == "atoms") return option.key == "center";
  return !option.for_training && option.type != ignored && option.type != lacking &&
         !option.names_files() &&
         !is_among(option.key, "name method tolerance crop_width crop_height");
}

// Without regard to blanks, case, or the spelling of numbers.
std::string canonical_value(const Options& options, const Option& option) {
  if (option.type == Option::Type::flag) return options.flag(option.key) ? "1" : "0";
  const std::string text = lower(options.text(option.key));
  std::vector<std::string> parts;
  for (const std::string_view part : split(text, ','))
    parts.push_back(parse_real(part) ? fmt::format("{}", parse_real(part).value_or(0))
                                     : std::string(part));
  return join(parts, ",");
}

struct LayerPair {
  std::size_t index;  // in the job
  const Section* trained;
};

// Pairs the job's layers with the trained sections, in order, among the types that `counts`.
std::vector<LayerPair> pair_layers(const Job& job, std::span<const Section> trained,
                                   bool (*counts)(const Section&)) {
  std::vector<LayerPair> pairs;
  auto then = trained.begin();
  for (std::size_t index = 0; index < job.layers.size(); ++index) {
    if (!counts(job.layers[index].section)) continue;
    then = std::find_if(then, trained.end(), counts);
    if (then == trained.end()) break;
    pairs.push_back({index, &*then++});
  }
  return pairs;
}

// An override is deliberate, and passes if `trusts_overrides`.
void require_same_layers(const Job& job, std::span<const Section> trained, bool trusts_overrides,
                         std::string_view advice) {
  const auto computes = [](const Section& section) { return section.type != "dropout"; };
  for (const auto& [index, found] : pair_layers(job, trained, computes)) {
    const SectionType* type = job.layers[index].type;
    const Section& section = job.layers[index].section;
    const Section& then = *found;
    if (then.type != section.type) {
      const bool only_ends_otherwise =
          is_among(then.type, "softmax cost") || is_among(section.type, "softmax cost");
      if (only_ends_otherwise) return;
      section.place.fail("layer {} is [{}], but was trained as [{}] ({}); {}", index, section.type,
                         then.type, then.place.text(), advice);
    }
    const Options own = job.layers[index].keys(), old(then, type->options);
    for (const Option& option : type->options) {
      if (!defines_function(option, section.type) ||
          (trusts_overrides && own.overridden(option.key)) ||
          canonical_value(own, option) == canonical_value(old, option))
        continue;
      fail("{}: layer {} has {}={}, but was trained with {}={} ({}); {}",
           own.place(option.key).text(), index, option.key, own.text(option.key), option.key,
           old.text(option.key), old.place(option.key).text(), advice);
    }
  }
}

void inherit(Section& net, const Section& trained, std::string_view keys) {
  for (const std::string_view key : split(keys, ' ')) {
    const Entry *own = net.find(key), *then = trained.find(key);
    if (then != nullptr && (own == nullptr || !own->place.on_command_line())) net.set(*then);
  }
}

bool ends_in_softmax(const Job& job) {
  const auto last = std::find_if(job.layers.rbegin(), job.layers.rend(), [](const JobLayer& layer) {
    return layer.section.type != "cost";
  });
  return last != job.layers.rend() && last->section.type == "softmax";
}

// The keys that fix how many values a layer has in a weights file, and in what order.
std::string stored_shape(const Job& job, Section section) {
  const SectionType& type = *job.kind->find_section(section.type);
  constexpr std::string_view kKeys = "filters size groups output batch_normalize";
  std::erase_if(section.entries, [&](const Entry& entry) {
    return !is_among(entry.key, kKeys) || find_option(type.options, entry.key) == nullptr;
  });
  const Options options(std::move(section), type.options);
  std::string shape(type.name);
  for (const Option& option : type.options) {
    if (is_among(option.key, kKeys)) shape += " " + canonical_value(options, option);
  }
  return shape;
}

// The trained entry, if both cfgs give the key with different values; otherwise null.
const Entry* other_value(const Options& net, const Section& trained, std::string_view key) {
  const Entry* then = trained.find(key);
  return then != nullptr && net.given(key) && parse_integer(then->values[0]) != net.integer(key)
             ? then
             : nullptr;
}

// Fine-tuning may change an activation, but the file's values must land in the same places.
void require_same_shapes(const Job& job, const Path& weights, std::span<const Section> trained) {
  if (trained.empty()) return;
  const Options net = job.net_keys();
  const auto has_weights = [](const Section& section) {
    return is_among(section.type, "convolutional conv connected conn");
  };
  for (const auto& [index, then] : pair_layers(job, trained, has_weights)) {
    if (net.given("load_layers") && std::cmp_greater_equal(index, net.integer("load_layers")))
      break;
    const Section& own = job.layers[index].section;
    const bool reads_all_cells =
        own.type == "connected" &&
        std::none_of(job.layers.data(), &job.layers[index], [](const JobLayer& layer) {
          return is_among(layer.section.type, "avgpool sumpool");
        });
    const auto differs = [&](std::string_view key) { return other_value(net, trained[0], key); };
    if (stored_shape(job, own) != stored_shape(job, *then) ||
        std::ranges::any_of(
            split(reads_all_cells ? "channels inputs width height depth" : "channels", ' '),
            differs))
      own.place.fail(
          "layer {} has another shape in {} ({}); load_layers={} takes only the layers before it",
          index, weights.string(), then->place.text(), index);
  }
}

// Migrates a cfg that 0.1 saved. It has no center_crop, since that release stretched every image.
void default_to_stretching(Section& net) {
  if (net.find("center_crop") == nullptr && net.find("width") != nullptr)
    net.set({"center_crop", {"0"}, net.place, {}});
}

// Empty unless the arguments name weights that exist.
Path weights_among(std::span<const std::string> arguments) {
  constexpr std::string_view kKey = "weights=";
  for (const std::string& argument : arguments) {
    const std::size_t at = argument.find(kKey);
    const bool by_key = !is_file(argument) && (at == 0 || argument.starts_with("net.weights="));
    Path weights = by_key ? argument.substr(at + kKey.size()) : argument;
    if ((by_key || format_extension(weights) == ".weights") && is_file(weights)) return weights;
  }
  return {};
}

void follow_weights(Job& job, const Path& weights) {
  const Options net = job.net_keys();
  const std::optional<Path> saved = find_resolved_cfg(weights);
  if (!saved && net.given("load_layers") && job.purpose == Purpose::training) {
    if (const std::optional<Path> published = find_any_cfg(weights)) {
      Observer silent;
      LineReader reader(*published);
      require_same_shapes(job, weights, read_cfg(reader, {}, silent));
    }
  }
  std::vector<Section> trained = saved ? read_resolved_cfg(*saved) : std::vector<Section>();
  if (trained.empty()) return;
  default_to_stretching(trained[0]);
  const std::span<const Section> layers = std::span(trained).subspan(1);
  if (job.purpose == Purpose::running) {
    require_same_layers(job, layers, true, fmt::format("run {} with that cfg", weights.string()));
    for (const char* key : {"width", "height", "depth"}) {
      const Entry* then = net.overridden(key) ? nullptr : other_value(net, trained[0], key);
      if (then == nullptr) continue;
      fail(
          "{0}: {1}={2}, but {3} was trained with {1}={4} ({5}); run it with that cfg, or put {1}= "
          "on the command line",
          net.place(key).text(), key, net.text(key), weights.string(), then->values[0],
          then->place.text());
    }
    return inherit(job.net, trained[0], "letter_box center_crop class_names whole_molecules");
  }
  require_same_shapes(job, weights, trained);
  if (!net.given("center_crop") && !net.given("letter_box"))
    inherit(job.net, trained[0], "letter_box center_crop");
}

}  // namespace

std::optional<Path> cfg_of_weights(const JobRequest& request) {
  const Path weights = weights_among(request.arguments);
  if (weights.empty()) return std::nullopt;
  std::optional<Path> trained = find_resolved_cfg(weights);
  if (!trained && request.purpose == Purpose::running) {
    fail(
        "{}: the cfg that training wrote is not beside it, so its keys are unknown; copy that "
        "here, or if it had the bundled ones, run the cfg that 'darkfield help {}' prints",
        weights.string(), request.name);
  }
  return trained;
}

void follow_training(Job& job) {
  if (job.is_saved_cfg) default_to_stretching(job.net);
  const Options net = job.net_keys();
  if (std::vector<Section> saved = checkpoint_cfg(job); !saved.empty()) {
    const bool is_silent = saved[0].find("center_crop") == nullptr;
    default_to_stretching(saved[0]);
    require_same_layers(job, std::span(saved).subspan(1), false,
                        "repeat the first run's keys, or leave out --resume");
    inherit(job.net, saved[0], "letter_box center_crop");
    // The resumed run keeps the checkpoint's own cfg, or it would seem to have changed a key.
    if (is_silent && job.net.find("center_crop") != nullptr &&
        !job.net_keys().flag("center_crop")) {
      std::erase_if(job.net.entries, [](const Entry& entry) { return entry.key == "center_crop"; });
      return;
    }
  } else if (net.given("weights")) {
    follow_weights(job, net.file("weights"));
  }
  if (job.net.find("center_crop") == nullptr && net.given("width") && ends_in_softmax(job))
    job.net.set({"center_crop", {"1"}, job.net.place, {}});
}

}  // namespace darkfield
