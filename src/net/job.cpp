#include "net/job.hpp"

#include "base/text.hpp"
#include "io/molecule_files.hpp"
#include "net/job_arguments.hpp"
#include "net/registry.hpp"
#include "net/resolved_cfg.hpp"

namespace darkfield {
namespace {

// A fit has a cost or a restraint, and no section that a fit cannot have.
bool describes_fit(std::span<const Section> layers) {
  const auto has = [&](std::string_view type) {
    return std::ranges::count(layers, type, &Section::type) > 0;
  };
  const auto suits = [](const Section& section) {
    return std::ranges::count(fit_layer_types(), section.type, &LayerType::name) > 0;
  };
  return has("restraint") || (has("atoms") && has("cost") && std::ranges::all_of(layers, suits));
}

std::optional<Path> cfg_of_weights(std::span<const std::string> arguments, Observer& observer) {
  constexpr std::string_view kKey = "weights=";
  for (const std::string& argument : arguments) {
    const std::size_t at = argument.find(kKey);
    const bool by_key = !is_file(argument) && (at == 0 || argument.starts_with("net.weights="));
    if (!by_key && format_extension(argument) != ".weights") continue;
    const Path weights = by_key ? argument.substr(at + kKey.size()) : argument;
    std::optional<Path> cfg = find_resolved_cfg(weights);
    if (!cfg && is_file(weights))
      observer.warn(weights.string() +
                    ": the cfg that training wrote is not beside it, so the bundled one is used, "
                    "which may differ");
    return cfg;
  }
  return std::nullopt;
}

std::vector<Section> read_sections(std::string name, std::span<const std::string> arguments,
                                   const JobRequest& request, Observer& observer) {
  if (const auto bundled = bundled_job(name); bundled && !is_file(name)) {
    const std::optional<Path> trained = cfg_of_weights(arguments, observer);
    const auto parse = [&](std::string_view text) {
      LineReader reader(text, "cfg/" + name + ".cfg");
      return read_cfg(reader, {}, observer);
    };
    std::vector<Section> sections = parse(*bundled);
    const std::string saved =
        request.saved_cfg ? request.saved_cfg(describes_fit(std::span(sections).subspan(1))) : "";
    if (!saved.empty()) return parse(saved);
    if (!trained) return sections;
    name = trained->string();
  }
  if (std::ranges::count(split(".weights .data .names .jpg .png", ' '), format_extension(name)) > 0)
    fail<UsageError>("{}: the cfg comes before the other files", name);
  if (!is_file(name) && format_extension(name) != ".cfg") {
    fail<UsageError>("{} is neither a cfg file nor a bundled job ({}){}", quote(name),
                     join(bundled_jobs(), ", "), suggestion(name, bundled_jobs()));
  }
  if (const MoleculeFile kind = molecule_file_kind(name);
      kind == MoleculeFile::topology || kind == MoleculeFile::structure) {
    fail<UsageError>("the job comes before its files, as in: darkfield run potential {}", name);
  }
  LineReader reader{Path(name)};
  return read_cfg(reader, Path(name).parent_path(), observer);
}

// Darknet's files carry stray keys, so in its sections an unknown one is only a warning.
void drop_stray_keys(Section& section, const OptionTable& table, Observer& observer) {
  std::erase_if(section.entries, [&](const Entry& entry) {
    if (find_option(table, entry.key) != nullptr) return false;
    observer.warn(fmt::format("{}: [{}] does not use the key {}{}", entry.place.text(),
                              section.type, quote(entry.key),
                              suggestion(entry.key, option_keys(table))));
    return true;
  });
}

// Without [cost], the keys of a fit would only be unknown or idle.
void refuse_fit_without_cost(const Section& net, std::span<const Section> layers) {
  const auto atoms = std::ranges::find(layers, "atoms", &Section::type);
  if (atoms == layers.end() || std::ranges::count(layers, "cost", &Section::type) > 0) return;
  const Entry* sign = atoms->find("learn");
  const Entry* optimizer = net.find("optimizer");
  if (optimizer != nullptr && lower(optimizer->values[0]) == "least_squares") sign = optimizer;
  if (sign != nullptr)
    sign->place.fail("this is for a fit, and a fit needs [cost] after [coulomb]");
}

// Its sections come in one order, so each can only mean one thing.
void add_fit_layers(std::span<Section> layers, Job& job) {
  const std::vector<std::string> order{"[atoms]", "[points] or [grid]", "[coulomb]", "[cost]",
                                       "[restraint]"};
  for (Section& section : layers) {
    const std::string& wanted = order[std::min(job.layers.size(), order.size() - 1)];
    if (wanted.find("[" + section.type + "]") == std::string::npos)
      section.place.fail("a fit is {}; here it needs {}", join(order, ", "), wanted);
    const auto type = std::ranges::find(fit_layer_types(), section.type, &LayerType::name);
    job.layers.push_back({&*type, std::move(section)});
  }
  job.is_fit = true;
  job.purpose = Purpose::training;
}

Job make_job(const std::string& name, std::vector<Section> sections, Purpose purpose,
             Observer& observer) {
  const auto is_net = [](const Section& s) { return s.type == "net" || s.type == "network"; };
  if (sections.empty()) fail("{}: the cfg is empty; it must start with [net]", name);
  if (!is_net(sections[0]))
    sections[0].place.fail("a cfg must start with [net], not [{}]", sections[0].type);
  if (sections.size() == 1) sections[0].place.fail("no layer follows [net]");
  Job job{std::move(sections[0]), {}, purpose};
  job.net.type = "net";
  const std::span<Section> layers = std::span(sections).subspan(1);
  refuse_fit_without_cost(job.net, layers);
  if (describes_fit(layers)) add_fit_layers(layers, job);
  for (Section& section : layers.subspan(job.layers.size())) {
    if (is_net(section)) section.place.fail("[net] may stand only at the start");
    const LayerType* type = find_layer_type(section.type);
    if (const auto feature = lacking_feature(section.type); feature && type == nullptr) {
      section.place.fail("[{}] is a section of darknet, but Darkfield lacks {}", section.type,
                         *feature);
    }
    if (type == nullptr) {
      std::vector<std::string> names;
      for (const LayerType& known : layer_types()) names.emplace_back(known.name);
      section.place.fail("there is no section {}{}", quote(section.type),
                         suggestion(section.type, names));
    }
    section.type = type->name;
    job.layers.push_back({type, std::move(section)});
  }
  drop_stray_keys(job.net, job.net_table(), observer);
  for (auto& [type, section] : job.layers) {
    if (type->is_darknets) drop_stray_keys(section, type->options, observer);
  }
  return job;
}

}  // namespace

bool Job::has_model() const {
  return layers[0].type->joins != Joins::by_type ||
         std::ranges::any_of(layers, [](const JobLayer& layer) { return layer.type->makes_model; });
}

std::string JobLayer::name() const {
  const Entry* entry = section.find("name");
  return entry != nullptr ? entry->values[0] : "";
}

Job load_job(const std::string& name, std::span<const std::string> arguments, Observer& observer,
             const JobRequest& request) {
  Job job =
      make_job(name, read_sections(name, arguments, request, observer), request.purpose, observer);
  fold_arguments(arguments, job);
  return job;
}

}  // namespace darkfield
