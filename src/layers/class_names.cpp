#include "layers/class_names.hpp"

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

}  // namespace

std::vector<std::string> read_class_names(const Options& net, const DataFile& data,
                                          std::size_t classes, Purpose purpose,
                                          Observer& observer) {
  if (data.classes.value_or(classes) != classes)
    observer.warn(fmt::format("{}: classes={}, but the network has {}", net.file("data").string(),
                              *data.classes, classes));
  // Darknet matches paths against `labels`, and shows `names`.
  const auto& mention =
      (purpose == Purpose::training && data.labels) || !data.names ? data.labels : data.names;
  std::vector<std::string> names;
  std::string source;
  const bool inline_wins =
      net.given("class_names") && !net.overridden("names") && !net.overridden("data");
  if ((net.given("names") || mention) && !inline_wins) {
    const Path path = net.given("names") ? net.file("names") : mention->find();
    names = read_names(path, classes);
    source = path.string();
  } else if (net.given("class_names")) {
    const std::string text = net.text("class_names");
    for (const std::string_view name : split(text, ',')) names.push_back(unescaped(name));
    source = net.place("class_names").text();
  } else {
    return names;
  }
  const std::string mismatch = fmt::format("{}: it has {}, but the network has {} classes", source,
                                           counted(names.size(), "name"), classes);
  if (names.size() < classes) throw Error(mismatch);
  // Darknet's ImageNet classifiers take the first thousand of one long list.
  if (names.size() > classes && classes != 1000) observer.warn(mismatch);
  names.resize(classes);
  return names;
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
