#include "nn/data/labels.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>
#include <set>

#include "base/readable.hpp"
#include "base/text.hpp"

namespace darkfield {
namespace {

// no_mask, no-mask and "no mask" are one name.
std::string with_blanks(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return c == '_' || c == '-'; }, ' ');
  return text;
}

// Whether a word ends between two characters, as in cat_1, cat1 or catPhoto.
bool is_word_break(char left, char right) {
  const auto in_word = [](char c) { return is_letter(c) || (c & 0x80) != 0; };
  if (left >= 'a' && left <= 'z' && right >= 'A' && right <= 'Z') return true;
  return !(in_word(left) && in_word(right)) && !(is_digit(left) && is_digit(right));
}

// Whether `text` has `name` as a whole word, perhaps in the plural.
bool has_word(std::string_view text, std::string_view name) {
  for (std::size_t at = text.find(name); at != std::string_view::npos;
       at = text.find(name, at + 1)) {
    if (at > 0 && !is_word_break(text[at - 1], text[at])) continue;
    for (const std::string_view plural : {"", "s", "es"}) {
      const std::size_t end = at + name.size() + plural.size();
      if (text.substr(at + name.size()).starts_with(plural) &&
          (end == text.size() || is_word_break(text[end - 1], text[end])))
        return true;
    }
  }
  return false;
}

// The longest name in `part`, if there is any. Two that do not overlap are an Error.
std::optional<std::size_t> class_in(const std::string& part, const Path& image,
                                    std::span<const std::string> names) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty() && has_word(part, names[i])) found.push_back(i);
  }
  if (found.empty()) return std::nullopt;
  const std::size_t longest =
      std::ranges::max(found, {}, [&](std::size_t i) { return names[i].size(); });
  for (const std::size_t other : found) {
    if (other != longest &&
        (names[other] == names[longest] || !has_word(names[longest], names[other])))
      fail("{}: the path holds both {} and {}, so its class is unclear", image.string(),
           quote(names[longest]), quote(names[other]));
  }
  return longest;
}

// The image's own folder, then those above it, up to but without `root`. A folder that holds the
// whole data set says nothing of one image.
std::vector<std::string> folders_of(const Path& image, const Path& root) {
  const Path folder = std::filesystem::absolute(image).lexically_normal().parent_path();
  std::vector<std::string> names(
      std::mismatch(folder.begin(), folder.end(), root.begin(), root.end()).first, folder.end());
  std::ranges::reverse(names);
  if (names.empty()) names.push_back(folder.filename());
  return names;
}

// 1, 1.0 and 01 are one label.
std::string canonical_label(const std::string& word) {
  const auto number = parse_cell(word);
  return number ? fmt::format("{}", *number + 0.0) : word;
}

std::optional<std::size_t> as_index(const std::string& word, std::size_t outputs) {
  const auto number = parse_cell(word);
  if (!number || *number < 0 || *number != std::floor(*number) ||
      *number >= static_cast<double>(outputs))
    return std::nullopt;
  return static_cast<std::size_t>(*number);
}

// The distinct labels, each in its first spelling, sorted.
std::vector<std::string> distinct_labels(std::span<const std::string> words) {
  std::set<std::string> seen;
  std::vector<std::string> names;
  for (const std::string& word : words) {
    if (seen.insert(canonical_label(word)).second) names.push_back(word);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace

void Labels::target(std::size_t sample, std::span<float> values_out, double smoothing) const {
  if (classes.empty())
    return void(
        std::copy_n(&values[sample * values_out.size()], values_out.size(), values_out.begin()));
  const auto others = static_cast<double>(std::max<std::size_t>(values_out.size() - 1, 1));
  std::ranges::fill(values_out, static_cast<float>(smoothing / others));
  values_out[classes[sample]] = static_cast<float>(1 - smoothing);
}

Labels labels_from_words(std::span<const std::string> words,
                         const std::function<Place(std::size_t)>& place, LabelKind& kind) {
  const bool all_indices = std::ranges::all_of(
      words, [&](const std::string& word) { return as_index(word, kind.outputs).has_value(); });
  if (kind.names.empty() && !all_indices && !kind.numbers_are_names) {
    kind.names = distinct_labels(words);
    if (kind.names.size() != kind.outputs) {
      fail("{}: the samples have {} classes, from {} to {}, but the network has {}",
           place(0).source, kind.names.size(), quote(kind.names.front()), quote(kind.names.back()),
           counted(kind.outputs, "output"));
    }
  }
  std::multimap<std::string, std::size_t> by_name;
  for (std::size_t i = 0; i < kind.names.size(); ++i)
    by_name.emplace(canonical_label(kind.names[i]), i);
  const auto is_name = [&](const std::string& word) {
    return by_name.contains(canonical_label(word));
  };
  // The training set settles it for the validation set, which may lack the labels that tell.
  if (!kind.numbers_are_names)
    kind.numbers_are_names =
        std::ranges::any_of(kind.names,
                            [](const std::string& name) { return parse_cell(name).has_value(); }) &&
        (!all_indices || std::ranges::all_of(words, is_name));
  Labels labels;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto [first, last] = by_name.equal_range(canonical_label(words[i]));
    std::optional<std::size_t> index =
        *kind.numbers_are_names ? std::nullopt : as_index(words[i], kind.outputs);
    if (!index && std::distance(first, last) > 1)
      fail("{}: two classes are called {}", place(i).text(), quote(words[i]));
    if (!index && first != last) index = first->second;
    if (!index)
      fail("{}: {} is none of the network's {} classes{}", place(i).text(), quote(words[i]),
           kind.outputs, suggestion(words[i], kind.names));
    labels.classes.push_back(static_cast<std::uint32_t>(*index));
  }
  return labels;
}

Labels labels_from_rows(std::span<const SampleRow> rows, LabelKind& kind) {
  const bool has_classes = kind.outputs > 1 && rows[0].targets.size() == 1;
  std::vector<std::string> words;
  Labels labels;
  for (const SampleRow& row : rows) {
    if (row.targets.empty() || std::ranges::count(row.targets, "") > 0)
      row.place.fail("this row lacks a target");
    if (row.targets.size() != (has_classes ? 1 : kind.outputs)) {
      row.place.fail(
          "this row has {} besides its file, but the network has {}; a header can call the right "
          "columns 'file' and 'target'",
          counted(row.targets.size(), "cell"), counted(kind.outputs, "output"));
    }
    for (const std::string& cell : row.targets) {
      const auto number = parse_cell(cell);
      if (has_classes) {
        words.push_back(cell);
      } else if (number && std::abs(*number) < FLT_MAX) {
        labels.values.push_back(static_cast<float>(*number));
      } else {
        row.place.fail("the target {} is not a number", quote(cell));
      }
    }
  }
  return has_classes ? labels_from_words(
                           words, [&](std::size_t i) { return rows[i].place; }, kind)
                     : labels;
}

Labels labels_from_numbers(std::vector<float> numbers, std::size_t samples, const Path& file,
                           LabelKind& kind) {
  if (!std::ranges::all_of(numbers, [](float value) { return std::isfinite(value); }))
    fail("{}: a target is not finite", file.string());
  if (numbers.size() == samples * kind.outputs) return {{}, std::move(numbers)};
  if (numbers.size() != samples) {
    fail("{}: it has {}, but {} need a class each, or {} each", file.string(),
         counted(numbers.size(), "value"), counted(samples, "sample"),
         counted(kind.outputs, "number"));
  }
  if (kind.numbers_are_names.value_or(false)) {
    std::vector<std::string> words(samples);
    std::ranges::transform(numbers, words.begin(), [](float n) { return fmt::format("{}", n); });
    return labels_from_words(
        words, [&](std::size_t) { return Place{file.string()}; }, kind);
  }
  kind.numbers_are_names = false;
  Labels labels;
  for (const float number : numbers) {
    if (number < 0 || number != std::floor(number) || number >= static_cast<float>(kind.outputs)) {
      fail("{}: sample {} has the label {:g}, but the network's classes are 0 to {}", file.string(),
           labels.classes.size(), number, kind.outputs - 1);
    }
    labels.classes.push_back(static_cast<std::uint32_t>(number));
  }
  return labels;
}

Labels labels_from_paths(std::span<const Path> images, const Path& root, const LabelKind& kind) {
  std::vector<std::string> names(kind.names.size());
  std::ranges::transform(kind.names, names.begin(), with_blanks);
  const Path top = std::filesystem::absolute(root / ".").lexically_normal();
  Labels labels;
  for (const Path& image : images) {
    std::vector<std::string> folders = folders_of(image, top);
    std::ranges::transform(folders, folders.begin(), with_blanks);
    const auto named = std::ranges::find_first_of(folders, names);
    std::optional<std::size_t> index = named != folders.end()
                                           ? std::ranges::find(names, *named) - names.begin()
                                           : class_in(with_blanks(image.stem()), image, names);
    for (const std::string& folder : folders) {
      if (!index) index = class_in(folder, image, names);
    }
    if (!index)
      fail("{}: no word of this path is the name of a class; a CSV of file,target can give it",
           image.string());
    labels.classes.push_back(static_cast<std::uint32_t>(*index));
  }
  return labels;
}

}  // namespace darkfield
