// Unknown keys in [net] and in the sections that tolerate them.
#include "base/text.hpp"
#include "job/loading.hpp"

namespace darkfield {
namespace {

// Whether `key` contains the option's key as a word, or shares its first five letters.
bool is_other_name(std::string_view key, const Option& option) {
  constexpr std::size_t kStem = 5;
  if (option.type == Option::Type::file || option.key == "name") return false;
  return std::ranges::count(split(key, '_'), option.key) > 0 ||
         (key.size() >= kStem && option.key.starts_with(key.substr(0, kStem)));
}

// Drops the keys that are not in `table`. `meant` has the candidates for "did you mean".
void drop_from(Section& section, const OptionTable& table, const OptionTable& meant,
               Observer& observer) {
  const auto is_stray = [&](const Entry& entry) {
    return find_option(table, entry.key) == nullptr;
  };
  for (const Entry& entry : section.entries) {
    if (!is_stray(entry)) continue;
    const std::string unknown = fmt::format("[{}] has no key {}", section.type, quote(entry.key));
    const Option* likely = nullptr;
    for (const Option& option : meant) {
      if (option.type == Option::Type::ignored || option.key == entry.key) continue;
      if (is_near_miss(entry.key, option.key) || is_other_name_for(entry.key, option.key)) {
        likely = &option;
        break;
      }
      if (likely == nullptr && option.type != Option::Type::lacking &&
          section.find(option.key) == nullptr && is_other_name(entry.key, option))
        likely = &option;
    }
    if (likely != nullptr) entry.place.fail("{}; did you mean '{}'?", unknown, likely->key);
    observer.warn(fmt::format("{}: {}, so the line is skipped", entry.place.text(), unknown));
  }
  std::erase_if(section.entries, is_stray);
}

void refuse_misplaced_keys(const Job& job, const OptionTable& of_net) {
  for (const Entry& entry : job.net.entries) {
    if (find_option(job.net_table(), entry.key) != nullptr) continue;
    for (const auto& [type, section, inputs] : job.layers) {
      const Option* option = find_option(type->options, entry.key);
      if (option != nullptr && (!type->has_stray_keys || option->for_all))
        entry.place.fail("{} is a key of [{}], not of [net]", entry.key, section.type);
    }
  }
  // A line that is added at the end of a cfg lands in its last section.
  const auto& [type, last, inputs] = job.layers.back();
  for (const Entry& entry : last.entries) {
    const Option* option = find_option(of_net, entry.key);
    if (option != nullptr && option->type != Option::Type::ignored &&
        find_option(type->options, entry.key) == nullptr)
      entry.place.fail("{} is a key of [net], not of [{}]", entry.key, last.type);
  }
}

}  // namespace

void drop_stray_keys(Job& job, Observer& observer) {
  const OptionTable& of_net = job.kind->net_options(Purpose::training);
  refuse_misplaced_keys(job, of_net);
  drop_from(job.net, job.net_table(), of_net, observer);
  for (auto& [type, section, inputs] : job.layers) {
    if (type->has_stray_keys) drop_from(section, type->options, type->options, observer);
  }
}

}  // namespace darkfield
