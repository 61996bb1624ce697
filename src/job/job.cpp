#include "job/job.hpp"

#include "app/registry.hpp"
#include "base/text.hpp"
#include "io/molecules/molecule_files.hpp"
#include "job/job_arguments.hpp"
#include "job/resolved_cfg.hpp"
#include "job/stray_keys.hpp"
#include "nn/trained_keys.hpp"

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

// Darknet reads the first of a repeated key, and published cfgs rely on that.
bool refuses_repeated_keys(std::string_view section) {
  const LayerType* type = find_layer_type(section);
  return type != nullptr ? !type->is_darknets : section == "restraint";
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

// A bundled job gives way to the cfg of the checkpoint or the weights that it goes on with.
std::vector<Section> read_bundled(const std::string& name, std::string_view text,
                                  std::span<const std::string> arguments, const JobRequest& request,
                                  Observer& observer) {
  LineReader reader(text, "cfg/" + name + ".cfg");
  std::vector<Section> sections = read_cfg(reader, {}, observer);
  const std::span<const Section> layers = std::span(sections).subspan(1);
  if (request.saved_cfg) {
    if (auto saved = request.saved_cfg(describes_fit(layers)); !saved.empty()) return saved;
  }
  const Path weights = weights_among(arguments);
  if (weights.empty() || std::ranges::count(layers, "convolutional", &Section::type) == 0)
    return sections;
  if (const std::optional<Path> trained = find_resolved_cfg(weights))
    return read_resolved_cfg(*trained);
  if (request.purpose == Purpose::running) {
    fail(
        "{}: the cfg that training wrote is not beside it, so its keys are unknown; copy that "
        "here, or if it had the bundled ones, run the cfg that 'darkfield help {}' prints",
        weights.string(), name);
  }
  return sections;
}

std::vector<Section> read_sections(const std::string& name, std::span<const std::string> arguments,
                                   const JobRequest& request, Observer& observer) {
  if (const auto bundled = bundled_job(name); bundled && !is_file(name))
    return read_bundled(name, *bundled, arguments, request, observer);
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
  if (is_resolved_cfg(name)) return read_resolved_cfg(name);
  LineReader reader{Path(name)};
  return read_cfg(reader, Path(name).parent_path(), observer, refuses_repeated_keys);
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
  drop_stray_keys(job, observer);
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
  fold_arguments(arguments, job, request.only_checks);
  follow_training(job, request);
  return job;
}

}  // namespace darkfield
