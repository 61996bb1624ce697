#include "job/resolved_cfg.hpp"

#include <set>

#include "base/output_file.hpp"
#include "base/text.hpp"

namespace darkfield {
namespace {

constexpr std::string_view kMark = "# Written by darkfield train, with every override.";

std::string first_line(std::string_view rest) {
  return fmt::format("{} {:08x}", kMark, crc32_of(rest));
}

enum class Found { nothing, ours, edited, other };

Found classify(const Path& path) {
  if (!path_exists(path)) return Found::nothing;
  // Reading a pipe would consume it.
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
    return Found::other;
  try {
    LineReader reader(path);
    std::string_view line;
    if (!reader.next(line) || !line.starts_with(kMark)) return Found::other;
    std::string first(trim(line)), rest;
    while (reader.next(line)) rest.append(line).append("\n");
    return first == first_line(rest) ? Found::ours : Found::edited;
  } catch (const Error&) {
    return Found::other;
  }
}

std::array<Path, 2> names_for(const Path& weights) {
  const Path longer = weights.native() + ".cfg";
  // NAME.cfg is not the cfg of NAME.backup, nor NAME.weights.cfg that of NAME.weights.weights.
  const bool is_plain =
      format_extension(weights) == ".weights" && format_extension(weights.stem()) != ".weights";
  return {is_plain ? Path(weights).replace_extension(".cfg") : longer, longer};
}

std::string section_text(const Section& section, const Options& options, const OptionTable& table) {
  std::string text = fmt::format("\n[{}]\n", section.type);
  std::vector<Entry> entries = section.entries;
  std::ranges::sort(entries, {}, &Entry::key);
  for (Entry& entry : entries) {
    const Option& option = *find_option(table, entry.key);
    if (!option.is_saved) continue;
    if (option.names_files() && entry.values[0] != "none") {
      entry.values.clear();
      for (const Path& path : options.files(entry.key))
        entry.values.push_back(std::filesystem::absolute(path).lexically_normal().string());
    }
    text += fmt::format("{}={}\n", entry.key, written_value(entry.values));
  }
  return text;
}

std::vector<Section> read_saved(LineReader& reader, const Path& folder) {
  Observer silent;
  return read_cfg(reader, folder, silent, [](std::string_view /*section*/) { return true; });
}

}  // namespace

std::string resolved_cfg(const Job& job, std::string_view data) {
  std::string text = data.empty() ? "" : fmt::format("# data={}\n", printable(data, "\n"));
  text += section_text(job.net, job.net_keys(), job.net_table());
  for (const JobLayer& layer : job.layers)
    text += section_text(layer.section, layer.keys(), layer.type->options);
  return first_line(text) + "\n" + text;
}

Path resolved_cfg_path(const Path& weights) {
  const auto [plain, longer] = names_for(follow_links(weights));
  const Found second = classify(longer);
  if (second == Found::nothing && classify(plain) <= Found::ours) return plain;
  if (second > Found::ours)
    fail(
        "{}: training would write its cfg here, over a file that it did not write so; rename that, "
        "or use another -o",
        longer.string());
  return longer;
}

bool is_resolved_cfg(const Path& path) {
  const Found found = classify(path);
  return found == Found::ours || found == Found::edited;
}

bool is_unedited_resolved_cfg(const Path& path) {
  return classify(path) == Found::ours;
}

std::optional<Path> find_resolved_cfg(const Path& weights) {
  for (const Path& file : {follow_links(weights), weights}) {
    const auto [plain, longer] = names_for(file);
    if (is_resolved_cfg(longer)) return longer;
    if (is_resolved_cfg(plain)) return plain;
  }
  return std::nullopt;
}

std::optional<Path> find_any_cfg(const Path& weights) {
  if (std::optional<Path> saved = find_resolved_cfg(weights)) return saved;
  Path published = Path(weights).replace_extension(".cfg");
  return path_exists(published) ? std::optional(std::move(published)) : std::nullopt;
}

std::vector<Section> read_resolved_cfg(const Path& path) {
  LineReader reader(path);
  return read_saved(reader, path.parent_path());
}

Path checkpoint_path(const Path& result) {
  return Path(result).replace_extension(".checkpoint");
}

std::vector<Section> checkpoint_cfg(const Job& job) {
  if (!job.checkpoint) return {};
  LineReader reader(job.checkpoint->cfg, checkpoint_path(job.result).string());
  return read_saved(reader, {});
}

std::vector<std::string> differing_keys(std::string_view a, std::string_view b) {
  const auto settings = [](std::string_view cfg) {
    std::set<std::string> lines;
    int index = -2;
    for (const std::string_view line : split(cfg, '\n')) {
      index += line.starts_with('[') ? 1 : 0;
      if (line.find('=') != std::string_view::npos)
        lines.insert(index < 0 ? std::string(line.substr(line.starts_with("# ") ? 2 : 0))
                               : fmt::format("{}.{}", index, line));
    }
    return lines;
  };
  std::vector<std::string> keys;
  std::ranges::set_symmetric_difference(settings(a), settings(b), std::back_inserter(keys));
  for (std::string& key : keys) key.resize(key.find('='));
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

}  // namespace darkfield
