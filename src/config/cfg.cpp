#include "config/cfg.hpp"

#include <algorithm>
#include <optional>

#include "base/limits.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"

namespace darkfield {
namespace {

constexpr std::string_view kCommentMarks = "#;";

// Takes a text in double quotes off the start of `rest`. Within it, two quotes stand for one.
std::optional<std::string> take_quoted(std::string_view& rest) {
  if (!rest.starts_with('"')) return std::nullopt;
  std::string text;
  while (true) {
    const std::size_t end = rest.find('"', 1);
    if (end == std::string_view::npos) return std::nullopt;
    text += rest.substr(1, end - 1);
    rest.remove_prefix(end + 1);
    if (!rest.starts_with('"')) return text;
    text += '"';
  }
}

// Quotes count only if they enclose the whole value, or each of its parts between commas.
std::vector<std::string> read_value(std::string_view written) {
  std::vector<std::string> parts;
  for (std::string_view rest = trim(written); auto part = take_quoted(rest);) {
    parts.push_back(std::move(*part));
    rest = trim(rest);
    if (without_comment(rest.substr(0, 1), kCommentMarks).empty()) return parts;
    if (!rest.starts_with(',')) break;
    rest = trim(rest.substr(1));
  }
  // A comment mark directly after the equals sign is part of the value.
  const std::string from_sign = "=" + std::string(written);
  return {std::string(trim(without_comment(from_sign, kCommentMarks).substr(1)))};
}

}  // namespace

const Entry* Section::find(std::string_view key) const {
  const auto found = std::ranges::find(entries, key, &Entry::key);
  return found == entries.end() ? nullptr : &*found;
}

void Section::set(Entry entry) {
  std::erase_if(entries, [&](const Entry& old) { return old.key == entry.key; });
  entries.push_back(std::move(entry));
}

std::vector<Section> read_cfg(LineReader& reader, const Path& folder, Observer& observer,
                              bool (*is_strict)(std::string_view section)) {
  std::vector<Section> sections;
  std::size_t keys = 0;  // in this section, repeats included
  for (std::string_view whole; reader.next(whole);) {
    const std::string_view line = without_comment(whole, kCommentMarks);
    if (line.empty()) continue;
    if (line.front() == '[') {
      if (line.back() != ']') reader.fail("{} is not of the form [section]", quote(line));
      if (sections.size() > limits::kLayers) {
        reader.fail("more than {}", counted(limits::kLayers, "layer"));
      }
      sections.push_back({lower(trim(line.substr(1, line.size() - 2))), reader.place(), {}});
      keys = 0;
      continue;
    }
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos || equals == 0) {
      reader.fail("{} is neither [section] nor key=value", quote(line));
    }
    if (sections.empty()) reader.fail("{} comes before any [section]", quote(line));
    if (++keys > limits::kSectionKeys)
      reader.fail("more than {} in one section", counted(limits::kSectionKeys, "key"));
    Entry entry{lower(trim(line.substr(0, equals))), read_value(trim(whole).substr(equals + 1)),
                reader.place(), folder};
    const Entry* first = sections.back().find(entry.key);
    if (first == nullptr) {
      sections.back().entries.push_back(std::move(entry));
    } else if (first->values != entry.values) {
      const std::string repeat =
          fmt::format("{} is already set on line {}", quote(entry.key), first->place.line);
      if (is_strict != nullptr && is_strict(sections.back().type))
        reader.fail("{}, to another value; keep one of the two", repeat);
      observer.warn(fmt::format("{}: {}, which counts", reader.place().text(), repeat));
    }
  }
  return sections;
}

std::string written_value(std::vector<std::string> values) {
  bool ambiguous = false;
  for (std::string& value : values) {
    std::ranges::replace_if(
        value, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    ambiguous = ambiguous || (values.size() > 1 && value.find(',') != std::string::npos);
  }
  std::string plain = join(values, ",");
  if (!ambiguous && read_value(plain) == std::vector{plain}) return plain;
  for (std::string& value : values) value = in_double_quotes(value);
  return join(values, ",");
}

}  // namespace darkfield
