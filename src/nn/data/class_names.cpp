#include "nn/data/class_names.hpp"

#include <map>
#include <utility>

#include "base/readable.hpp"
#include "base/text.hpp"

namespace darkfield {
namespace {

constexpr std::string_view kEscaped = ",#;%\r\n \t";  // blanks only at the ends of a name

std::string escape(char c) {
  return fmt::format("%{:02X}", static_cast<int>(c));
}

std::string unescaped(std::string_view text) {
  std::string name;
  while (!text.empty()) {
    const auto* found = std::ranges::find_if(
        kEscaped, [&](char c) { return text[0] == '%' && text.starts_with(escape(c)); });
    name += found != kEscaped.end() ? *found : text[0];
    text.remove_prefix(found != kEscaped.end() ? 3 : 1);
  }
  return name;
}

std::vector<std::string> parse_class_names(std::string_view value) {
  std::vector<std::string> names;
  for (const std::string_view name : split(value, ',')) names.push_back(unescaped(name));
  return names;
}

// Describes the first of `names` that has another index in `trained`, if there is one.
std::optional<std::string> moved_class(std::span<const std::string> trained,
                                       std::span<const std::string> names) {
  std::map<std::string, std::size_t> index;
  for (std::size_t i = 0; i < trained.size(); ++i) index.emplace(lower(trained[i]), i);
  for (std::size_t i = 0; i < std::min(names.size(), trained.size()); ++i) {
    const auto then = index.find(lower(names[i]));
    if (then != index.end() && !names[i].empty() && then->first != lower(trained[i]))
      return fmt::format("{} is class {}, but was trained as class {}", quote(names[i]), i,
                         then->second);
  }
  return std::nullopt;
}

}  // namespace

ClassNames read_class_names(const Options& net, const DataFile& data, std::size_t classes,
                            Purpose purpose) {
  if (data.classes.value_or(classes) != classes)
    fail("{}: classes={}, but the network has {}", net.file("data").string(),
         data.classes.value_or(0), classes);
  // Darknet matches paths against `labels`, and shows `names`.
  const auto& mention =
      (purpose == Purpose::training && data.labels) || !data.names ? data.labels : data.names;
  const std::vector<std::string> written = net.given("class_names")
                                               ? parse_class_names(net.text("class_names"))
                                               : std::vector<std::string>();
  ClassNames found{written, {}};
  if (net.overridden("names")) net.refuse_overrides("class_names", "together with a names file");
  if ((net.given("names") || mention) && !net.overridden("class_names")) {
    found.file = net.given("names") ? net.file("names") : mention->find();
    found.names = read_names(found.file, classes);
  }
  if (found.names.empty()) return found;
  // Darknet's ImageNet classifiers take the first thousand of one long list.
  constexpr std::size_t kImageNetClasses = 1000, kImageNetList = 21'000;
  if (classes == kImageNetClasses && found.names.size() > kImageNetList)
    found.names.resize(classes);
  if (found.names.size() != classes)
    fail("{}: it has {}, but the network has {} classes",
         found.file.empty() ? net.place("class_names").text() : found.file.string(),
         counted(found.names.size(), "name"), classes);
  if (const auto moved = moved_class(written, found.names); moved && purpose == Purpose::running)
    fail("{}: {} ({}); leave this file out, or put it in that order", found.file.string(), *moved,
         net.place("class_names").text());
  return found;
}

std::string class_names_value(std::vector<std::string> names) {
  for (std::string& name : names) {
    const std::string whole = std::exchange(name, "");
    for (const char& c : whole) {
      const bool inner_blank =
          (c == ' ' || c == '\t') && &c != &whole.front() && &c != &whole.back();
      name +=
          inner_blank || kEscaped.find(c) == std::string_view::npos ? std::string(1, c) : escape(c);
    }
  }
  return join(names, ",");
}

}  // namespace darkfield
