// The files and overrides of a command line, and the keys that they go to.
#include "base/text.hpp"
#include "job/loading.hpp"

namespace darkfield {
namespace {

// One key of one section: the target of an override or a file argument.
struct Slot {
  Section* section;
  const Option* option;
  std::vector<std::string> prefixes;  // valid as PREFIX.KEY; the last is unambiguous

  std::string name() const { return fmt::format("{}.{}", prefixes.back(), option->key); }
};

std::vector<Slot> all_slots(Job& job) {
  std::vector<Slot> slots;
  for (const Option& option : job.net_table()) slots.push_back({&job.net, &option, {"net"}});
  for (std::size_t index = 0; index < job.layers.size(); ++index) {
    JobLayer& layer = job.layers[index];
    std::vector<std::string> prefixes{layer.section.type, std::to_string(index)};
    if (std::ranges::count(job.layers, layer.type, &JobLayer::type) == 1)
      std::swap(prefixes[0], prefixes[1]);
    if (!layer.name().empty()) prefixes.push_back(layer.name());
    for (const Option& option : layer.type->options)
      slots.push_back({&layer.section, &option, prefixes});
  }
  return slots;
}

std::string alternatives(const std::vector<const Slot*>& slots) {
  std::vector<std::string> names;
  names.reserve(slots.size());
  constexpr std::size_t kShown = 4;
  for (const Slot* slot : std::span(slots).first(std::min(slots.size(), kShown)))
    names.push_back(slot->name() + "=");
  return join(names, " or ") + (slots.size() > kShown ? " and so on" : "");
}

// An override that changes nothing must be a mistake, unless it switches off a feature of training
// that a cfg asks for.
void refuse_ineffective_override(const Slot& slot, std::string_view value, const Place& place,
                                 const Job& job) {
  const bool only_checks = job.request.only_checks;
  const std::string& key = slot.option->key;
  const bool is_ignored = slot.option->type == Option::Type::ignored;
  const Option* in_training = slot.section == &job.net
                                  ? find_option(job.kind->net_options(Purpose::training), key)
                                  : nullptr;
  const bool only_trains =
      is_ignored ? in_training != nullptr && in_training->type != Option::Type::ignored
                 : slot.option->for_training && job.purpose == Purpose::running;
  if (only_trains && !only_checks)
    place.fail("{} is a key of training, and has no effect on a run", key);
  if (only_trains || !is_ignored) return;
  if (value == "0" && (job.purpose == Purpose::training || only_checks)) return;
  place.fail("{} has no effect in this job{}", key, slot.option->advice);
}

void apply_override(const std::vector<Slot>& slots, const std::string& argument, const Job& job) {
  const Place place{quote(argument)};
  const std::size_t equals = argument.find('=');
  const std::string written(trim(std::string_view(argument).substr(0, equals)));
  const std::size_t dot = written.rfind('.');
  const std::string key = lower(written.substr(dot + 1));

  std::vector<const Slot*> matches;
  std::vector<std::string> known;
  for (const Slot& slot : slots) {
    const bool in_section =
        dot == std::string::npos
            ? !slot.option->qualified
            : std::ranges::count(slot.prefixes, lower(written.substr(0, dot)), lower) > 0;
    if (in_section && slot.option->key == key) matches.push_back(&slot);
    known.push_back(dot == std::string::npos ? std::string(slot.option->key) : slot.name());
  }
  // [atoms] has center= for networks, which would hide the slip.
  if (key == "center" && std::ranges::count(known, "centre") > 0)
    place.fail("this job spells the key centre; write centre=");
  for (const std::string& ours : known) {
    if (matches.empty() && is_other_name_for(key, ours))
      place.fail("this job has no key {}; see {}", quote(written), ours);
  }
  if (matches.empty())
    place.fail("this job has no key {}{}", quote(written), suggestion(written, known));
  // Prefer the sections in which the key has an effect.
  const auto is_ignored = [](const Slot* slot) {
    return slot->option->type == Option::Type::ignored;
  };
  if (!std::ranges::all_of(matches, is_ignored)) std::erase_if(matches, is_ignored);
  if (matches.size() > 1 && !is_ignored(matches[0]) && !matches[0]->option->for_all)
    place.fail("several layers have this key; write {}", alternatives(matches));
  for (const Slot* match : matches) {
    std::string value(trim(std::string_view(argument).substr(equals + 1)));
    refuse_ineffective_override(*match, value, place, job);
    const Entry* earlier = match->section->find(key);
    if (match->option->adds_up && earlier != nullptr && earlier->place.on_command_line())
      value.insert(0, earlier->values[0] + " ");
    match->section->set({key, {value}, place, {}});
  }
}

void assign_file(std::span<const Slot> slots, const std::string& file) {
  std::vector<const Slot*> best;
  Claim strongest = Claim::possible;
  std::string taker;
  for (const Slot& slot : slots) {
    if (slot.option->claim == nullptr) continue;
    if (taker.empty()) taker = slot.name() + "=";
    const Claim claim = slot.option->claim(file);
    if (claim > strongest) best.clear();
    strongest = std::max(strongest, claim);
    if (claim == strongest) best.push_back(&slot);
  }
  if (best.empty()) {
    const InputFile readable(file);
    fail(
        "{}: no layer of this job reads this kind of file; a key such as {} takes a file of any "
        "name",
        file, taker);
  }
  if (best.size() > 1 && !path_exists(file))
    fail<UsageError>("{}: there is no such file; an output needs -o before it", file);
  if (best.size() > 1)
    fail<UsageError>("{}: say what this file is for with {}", file, alternatives(best));

  // Files on the command line replace those in the cfg, and join each other.
  const Slot& slot = *best[0];
  Entry entry{std::string(slot.option->key), {}, {file}, {}};
  const Entry* earlier = slot.section->find(entry.key);
  if (earlier != nullptr && earlier->place.on_command_line()) {
    if (slot.option->type != Option::Type::files) {
      fail<UsageError>(
          "{} and {} are both for {}, which takes one file; put the right key before the other",
          earlier->values[0], file, slot.name());
    }
    entry.values = earlier->values;
  }
  entry.values.push_back(file);
  slot.section->set(std::move(entry));
}

}  // namespace

bool is_file(const Path& path) {
  return path_exists(path) && !is_folder(path);
}

void fold_arguments(Job& job) {
  const std::vector<std::string>& arguments = job.request.arguments;
  const std::vector<Slot> slots = all_slots(job);
  std::vector<std::string> files;
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.find('=');
    // No key has a slash, so "runs/t=300/a.dat" is a file even if it is missing.
    if (is_file(argument) || equals == std::string::npos || argument.find('/') < equals) {
      files.push_back(argument);
    } else {
      apply_override(slots, argument, job);
    }
  }
  for (const std::string& file : files) {
    if (!path_exists(file) && !Path(file).has_extension() && files.size() < arguments.size()) {
      fail<UsageError>("{} is not a file or KEY=VALUE; put quotes round a value with blanks in it",
                       quote(file));
    }
    assign_file(slots, file);
  }
}

}  // namespace darkfield
