#include "config/options.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "base/written_path.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

bool is_whole(Type type) {
  return type == Type::integer || type == Type::integers;
}

bool is_triple(Type type) {
  return type == Type::integers || type == Type::reals;
}

Path locate(const Entry& entry, std::string_view name) {
  return find_written_path(name, std::array{entry.folder, Path()}).value_or(entry.folder / name);
}

}  // namespace

std::string Option::allowed() const {
  if (type == Type::text) return "text";
  if (type == Type::choice) return "one of " + join(choices, ", ");
  if (type == Type::flag) return "0 or 1";
  if (type == Type::file) return "a file";
  if (type == Type::files) return "files, separated by commas";
  std::string words = is_whole(type) ? "a whole number" : "a number";
  const auto show = [&](double bound) {
    return is_whole(type) ? fmt::format("{:.0f}", bound) : fmt::format("{:g}", bound);
  };
  if (std::isfinite(max)) {
    words += fmt::format(" from {} to {}", show(min), show(max));
  } else if (std::isfinite(min)) {
    words += fmt::format(" of at least {}", show(min));
  }
  return is_triple(type) ? words + ", or three as x,y,z" : words;
}

OptionTable with_keys_of_darknet(OptionTable table, std::string_view ignored,
                                 std::string_view lacking) {
  std::vector<std::string_view> keys;
  for (const auto& [list, type] : {std::pair{ignored, Type::ignored}, {lacking, Type::lacking}}) {
    split_words(list, keys);
    for (const std::string_view key : keys) {
      if (find_option(table, key) == nullptr) table.push_back({std::string(key), type});
    }
  }
  return table;
}

OptionTable as_ignored(const OptionTable& table) {
  OptionTable ignored;
  for (const Option& option : table) ignored.push_back({option.key, Type::ignored});
  return ignored;
}

bool is_other_name_for(std::string_view word, std::string_view key) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kNames{
      {{"max_batches", "epochs iterations"},
       {"learning_rate", "lr"},
       {"valid", "test"},
       {"optimizer", "solver"},
       {"size", "kernel ksize"},
       {"output", "units neurons out_features"},
       {"batch_normalize", "bn"},
       {"probability", "dropout rate p"}}};
  return std::ranges::any_of(kNames, [&](const auto& names) {
    return names.first == key && is_among(word, names.second);
  });
}

const Option* find_option(const OptionTable& table, std::string_view key) {
  const auto found = std::ranges::find(table, key, &Option::key);
  return found == table.end() ? nullptr : &*found;
}

std::vector<std::string> option_keys(const OptionTable& table) {
  std::vector<std::string> keys;
  for (const Option& option : table) keys.emplace_back(option.key);
  return keys;
}

Options::Options(Section section, const OptionTable& table)
    : section_(std::move(section)), table_(&table) {
  for (const Entry& entry : section_.entries) {
    const Option* known = find_option(table, entry.key);
    if (known == nullptr) {
      entry.place.fail("[{}] has no key {}{}", section_.type, quote(entry.key),
                       suggestion(entry.key, option_keys(table)));
    }
    check(*known);
  }
}

void Options::check(const Option& known) const {
  const std::string& key = known.key;
  if (known.type == Type::ignored) return;
  const std::string value = text(key);
  if (value.empty()) place(key).fail("{} has no value", key);
  if (known.type == Type::choice) choice(key);
  if (known.type == Type::flag) flag(key);
  if (known.type == Type::integer || known.type == Type::real || is_triple(known.type))
    numbers(key);
  if (known.type != Type::lacking) return;
  // Keys that name a layer have no value for "off".
  if ((value != "0" && value != "none") || key.ends_with("_index") || key.ends_with("_layer")) {
    fail("{}: {} in [{}] is a feature of darknet that Darkfield lacks", place(key).text(), key,
         section_.type);
  }
}

const Option& Options::option(std::string_view key) const {
  if (const Option* known = find_option(*table_, key)) return *known;
  throw std::logic_error(
      fmt::format("[{}] reads {}, which is not in its table", section_.type, key));
}

void Options::refuse(std::string_view key) const {
  const Option& known = option(key);
  if (is_among(lower(text(key)), known.lacking_choices))
    fail("{}: {}={} is a feature of darknet that Darkfield lacks", place(key).text(), key,
         text(key));
  place(key).fail(
      "{} must be {}, not {}{}{}", key, known.allowed(), quote(text(key)),
      suggestion(text(key), known.choices),
      known.type == Type::real || known.type == Type::reals ? decimal_comma_advice(text(key)) : "");
}

bool Options::overridden(std::string_view key) const {
  return given(key) && place(key).on_command_line();
}

void Options::refuse_overrides(std::string_view keys, std::string_view when) const {
  for (const std::string_view key : split(keys, ' ')) {
    if (overridden(key)) place(key).fail("{} has no effect {}", key, when);
  }
}

const Place& Options::place(std::string_view key) const {
  const Entry* entry = section_.find(key);
  return entry != nullptr ? entry->place : section_.place;
}

std::string Options::text(std::string_view key) const {
  const Entry* entry = section_.find(key);
  return entry != nullptr ? join(entry->values, ",") : std::string(option(key).fallback);
}

std::size_t Options::choice(std::string_view key) const {
  const std::vector<std::string>& choices = option(key).choices;
  const auto found = std::ranges::find(choices, lower(text(key)), lower);
  if (found == choices.end()) refuse(key);
  return found - choices.begin();
}

bool Options::flag(std::string_view key) const {
  const std::string value = lower(text(key));
  if (value == "1" || value == "true" || value == "yes") return true;
  if (value == "0" || value == "false" || value == "no") return false;
  refuse(key);
}

std::vector<double> Options::numbers(std::string_view key) const {
  const Option& known = option(key);
  const std::string written = text(key);
  std::vector<double> values;
  for (const std::string_view piece : split(written, ',')) {
    const auto value = parse_real(piece);
    if (!value || *value < known.min || *value > known.max) refuse(key);
    if (is_whole(known.type) && (*value != std::floor(*value) || std::abs(*value) > 1e15)) {
      refuse(key);
    }
    values.push_back(*value);
  }
  if (values.size() != 1 && !(is_triple(known.type) && values.size() == 3)) refuse(key);
  return values;
}

std::array<double, 3> Options::triple(std::string_view key) const {
  const std::vector<double> values = numbers(key);
  return {values.front(), values[values.size() / 2], values.back()};
}

std::vector<double> Options::list(std::string_view key) const {
  std::vector<double> values;
  const std::string written = text(key);
  std::string_view before;
  for (const std::string_view piece : split(written, ',')) {
    if (std::exchange(before, piece) == "0" && piece.size() > 1 && piece[0] == '0' &&
        is_digit(piece[1]))
      place(key).fail("{} has '0,{}', but commas separate its numbers; write decimals with a point",
                      key, piece);
    if (piece.empty()) continue;
    const auto value = parse_real(piece);
    if (!value || *value < 0)
      place(key).fail("{} has {}, which is not a number of at least 0", key, quote(piece));
    values.push_back(*value);
  }
  return values;
}

std::vector<Path> Options::files(std::string_view key) const {
  std::vector<Path> paths;
  const Entry* entry = section_.find(key);
  if (entry == nullptr) return paths;
  for (const std::string& value : entry->values) {
    // A comma separates names, unless it is part of the name of a file that is there.
    const Path whole = locate(*entry, value);
    if (option(key).type == Type::file || path_exists(whole)) {
      paths.push_back(whole);
      continue;
    }
    for (const std::string_view name : split(value, ',')) paths.push_back(locate(*entry, name));
  }
  return paths;
}

}  // namespace darkfield
